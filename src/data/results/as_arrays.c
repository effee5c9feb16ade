/* Results as an .npz or .npy file. In a spool, a string is its size and then its bytes. */
#include <errno.h>

#include "data/arrays.h"
#include "data/npy.h"
#include "data/npy_header.h"
#include "data/results/formats.h"
#include "data/zip.h"
#include "tensor/element.h"

enum { PIECE = 1 << 16 };

void results_pack(const result_column *column, int64_t rows, text *out) {
    tensor t =
        tensor_borrow(column->dtype, SHAPE(rows * shape_count(&column->shape)), column->data);
    if (column->is_shared) return;
    if (t.dtype != TUFA_STRING && t.dtype != TUFA_BF16) text_append(out, t.data, tensor_bytes(&t));
    for (int64_t i = 0; t.dtype == TUFA_BF16 && i < t.count; i++)
        text_append(out, &(float){(float)tensor_real(&t, i)}, sizeof(float));
    for (int64_t i = 0; t.dtype == TUFA_STRING && i < t.count; i++) {
        const str *string = tensor_at(&t, i);
        text_append(out, &string->size, sizeof string->size);
        text_append(out, string->data, string->size);
    }
}

void results_spool_add(results_spool *spool, const result_column *column, str packed) {
    fwrite(packed.data, 1, packed.size, spool->file);
    for (size_t at = 0, size; column->dtype == TUFA_STRING && at < packed.size;) {
        memcpy(&size, packed.data + at, sizeof size);
        at += sizeof size + size;
        if (size > spool->widest) spool->widest = size;
    }
}

/* One array's bytes, which can be gone through twice. */
typedef struct {
    npy_image image; /* with no body if that is in the spool */
    FILE *spool;
    size_t width; /* of strings, or 0 */
    char *piece;
} array_source;

static str next_piece(const array_source *a) {
    if (!a->width) return (str){a->piece, fread(a->piece, 1, PIECE, a->spool)};
    size_t size;
    if (!fread(&size, sizeof size, 1, a->spool) || size > a->width) return (str){0};
    size = fread(a->piece, 1, size, a->spool);
    memset(a->piece + size, 0, a->width - size);
    return (str){a->piece, a->width};
}

/* Measures the bytes, or else writes them. */
static tufa_status *go_through(const array_source *a, zip_extent *extent, zip_writer *zip) {
    if (fflush(a->spool) || ferror(a->spool) || fseek(a->spool, 0, SEEK_SET))
        return status_from_errno(errno);
    for (int64_t i = 0;; i++) {
        str piece = i == 0 ? a->image.header : i == 1 ? a->image.body : next_piece(a);
        if (i > 1 && !piece.size) return ferror(a->spool) ? status_from_errno(errno) : NULL;
        if (extent) zip_measure(extent, piece);
        else zip_write(zip, piece);
    }
}

static tufa_status *describe(const result_column *column, const results_spool *spool, int64_t rows,
                             mem_arena *arena, array_source *out) {
    *out = (array_source){.spool = spool->file};
    if (column->dtype == TUFA_STRING) out->width = spool->widest ?: 1;
    TRY_NEW(out->piece, arena, out->width ?: PIECE);
    if (column->is_shared)
        return npy_encode(&(tufa_tensor){column->name, column->dtype, column->shape.rank,
                                         column->shape.dims, column->data},
                          arena, &out->image);
    npy_header header = {.dtype = npy_stored_dtype(column->dtype), .shape = column->shape};
    header.item_size = out->width ?: dtype_size(header.dtype);
    TRY(shape_insert(&header.shape, 0, rows));
    return npy_header_format(&header, arena, &out->image.header);
}

static tufa_status *write_columns(zip_writer *zip, bool is_npy, const result_columns *columns,
                                  const results_spool *spools, int64_t rows, mem_arena *arena) {
    for (size_t i = 0; i < columns->count; i++) {
        array_source source;
        TRY(describe(&columns->items[i], &spools[i], rows, arena, &source));
        if (!is_npy) {
            zip_extent extent = {0};
            const char *name;
            TRY(go_through(&source, &extent, NULL));
            TRY_ALLOC(name = arena_printf(arena, "%s.npy", columns->items[i].name));
            TRY(zip_begin(zip, name, extent));
        }
        TRY(go_through(&source, NULL, zip));
    }
    return is_npy ? NULL : zip_finish(zip);
}

tufa_status *results_write_arrays(const output_file *f, const result_columns *columns,
                                  results_spool *spools, int64_t rows) {
    zip_writer zip = {.stream = f->stream};
    mem_arena arena = {0};
    tufa_status *error =
        write_columns(&zip, arrays_format_of(f->path) == ARRAYS_NPY, columns, spools, rows, &arena);
    arena_free(&arena);
    text_free(&zip.directory);
    return error;
}
