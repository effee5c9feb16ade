#include <strings.h>

#include "data/arrays.h"
#include "data/results/formats.h"

struct results_writer {
    results_format format;
    output_file file;
    result_chunk first; /* for its layout */
    results_spool *spools;
    int64_t rows;
};

results_format results_format_of(const char *path) {
    static const struct {
        const char *extension;
        results_format format;
    } known[] = {{".csv", RESULTS_CSV},
                 {".tsv", RESULTS_TSV},
                 {".jsonl", RESULTS_JSONL},
                 {".ndjson", RESULTS_JSONL}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (!strcasecmp(strrchr(path, '.') ?: "", known[i].extension)) return known[i].format;
    return arrays_format_of(path) ? RESULTS_NPZ : RESULTS_UNKNOWN;
}

static tufa_status *keep_shared(mem_arena *arena, result_column *column) {
    tensor view = tensor_borrow(column->dtype, column->shape, column->data), copy = {0};
    TRY(tensor_copy(NULL, &view, &copy));
    column->data = copy.data;
    return arena_adopt(arena, copy.owner);
}

static tufa_status *take_layout(const result_columns *columns, result_chunk *chunk) {
    LIST_EACH(column, columns) {
        result_column kept = *column;
        TRY_ALLOC(kept.name = arena_strdup(&chunk->arena, kept.name));
        if (kept.is_shared) TRY(keep_shared(&chunk->arena, &kept));
        else kept.data = NULL;
        TRY(LIST_PUSH(&chunk->arena, &chunk->layout, kept));
    }
    return NULL;
}

static bool has_same_values(const result_column *a, const result_column *b) {
    tensor first = tensor_borrow(a->dtype, a->shape, a->data);
    tensor second = tensor_borrow(b->dtype, b->shape, b->data);
    return tensor_identical(&first, &second);
}

/* Only JSON Lines can change its form from row to row. */
static tufa_status *check_layout(results_format format, const result_columns *first,
                                 const result_columns *later) {
    if (format == RESULTS_JSONL) return NULL;
    const char *advice = "write JSON Lines, with --format jsonl or an --output that ends in .jsonl";
    REQUIRE(first->count == later->count, "the results differ in form from row to row; %s", advice);
    for (size_t i = 0; i < first->count; i++) {
        const result_column *a = &first->items[i], *b = &later->items[i];
        REQUIRE(shape_same(&a->shape, &b->shape) && a->dtype == b->dtype,
                "\"%s\" is %s for one row and %s for another; %s", a->name, SHAPE_TEXT(&a->shape),
                SHAPE_TEXT(&b->shape), advice);
        REQUIRE(format != RESULTS_NPZ ||
                    (a->is_shared == b->is_shared && (!a->is_shared || has_same_values(a, b))),
                "\"%s\" has no value for each row, and differs between batches; %s", a->name,
                advice);
    }
    return NULL;
}

tufa_status *results_encode(results_format format, const result_columns *columns, int64_t rows,
                            result_chunk *chunk) {
    if (!chunk->parts) {
        size_t count = format == RESULTS_NPZ ? columns->count : 1;
        TRY(take_layout(columns, chunk));
        TRY_NEW(chunk->parts, &chunk->arena, count);
        chunk->part_count = count;
    }
    TRY(check_layout(format, &chunk->layout, columns));
    if (format != RESULTS_NPZ) results_put_rows(format, columns, rows, chunk->parts);
    for (size_t i = 0; i < chunk->part_count; i++) {
        if (format == RESULTS_NPZ) results_pack(&columns->items[i], rows, &chunk->parts[i]);
        TRY(text_status(&chunk->parts[i]));
    }
    chunk->rows += rows;
    return NULL;
}

void results_free_chunk(result_chunk *chunk) {
    for (size_t i = 0; i < chunk->part_count; i++) text_free(&chunk->parts[i]);
    arena_free(&chunk->arena);
    *chunk = (result_chunk){0};
}

tufa_status *results_open(const char *path, results_format format, results_writer **out) {
    TRY_ALLOC(*out = mem_zalloc(sizeof **out));
    (*out)->format = format;
    return output_open(path, &(*out)->file);
}

static void put(results_writer *w, const text *t) {
    fwrite(text_cstr(t), 1, t->size, w->file.stream);
}

static tufa_status *begin(results_writer *w, const result_columns *columns) {
    TRY(take_layout(columns, &w->first));
    if (w->format == RESULTS_NPZ) {
        if (arrays_format_of(w->file.path) == ARRAYS_NPY)
            TRY(arrays_check_writable(w->file.path, columns->count));
        TRY_NEW(w->spools, &w->first.arena, columns->count);
        for (size_t i = 0; i < columns->count; i++)
            TRY(output_scratch(&w->file, &w->spools[i].file));
        return NULL;
    }
    text header = {0};
    results_put_header(w->format, columns, &header);
    put(w, &header);
    tufa_status *error = text_status(&header);
    text_free(&header);
    return error;
}

tufa_status *results_append(results_writer *w, const result_chunk *chunk) {
    if (!chunk->rows) return NULL;
    if (!w->rows) TRY(begin(w, &chunk->layout));
    TRY(check_layout(w->format, &w->first.layout, &chunk->layout));
    w->rows += chunk->rows;
    for (size_t i = 0; i < chunk->part_count; i++)
        if (!w->spools) put(w, &chunk->parts[i]);
        else results_spool_add(&w->spools[i], &chunk->layout.items[i], text_str(&chunk->parts[i]));
    return output_status(&w->file);
}

tufa_status *results_commit(results_writer *w) {
    if (w->format == RESULTS_NPZ)
        TRY(results_write_arrays(&w->file, &w->first.layout, w->spools, w->rows), "writing %s",
            w->file.path);
    return output_commit(&w->file);
}

void results_close(results_writer *w) {
    if (!w) return;
    for (size_t i = 0; w->spools && i < w->first.layout.count; i++)
        if (w->spools[i].file) fclose(w->spools[i].file);
    results_free_chunk(&w->first);
    output_close(&w->file);
    mem_free(w);
}
