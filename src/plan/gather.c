/* Gather, as a check of the indices and then copies that threads share. The rows of a large table
 * are seldom in cache, so each is asked for well before its turn. */
#include "ops/array/indices.h"
#include "ops/ops.h"
#include "plan/lower.h"

enum { ROWS_AHEAD = 16, MOST_PREFETCHED = 8 * MEM_ALIGNMENT, CYCLES_PER_ROW = 8 };

typedef struct {
    const ir_op *op;
    plan_ref table, indices, out;
    int axis;
    bool wide; /* the indices are int64 */
    int64_t count, rows, row_size; /* of indices; of one table; in bytes */
} gather_step;

ALWAYS_INLINE int64_t index_at(const void *indices, bool wide, int64_t i) {
    return wide ? ((const int64_t *)indices)[i] : ((const int32_t *)indices)[i];
}

ALWAYS_INLINE bool all_in_range(const gather_step *s, const void *indices, bool wide) {
    for (int64_t i = 0; i < s->count; i++)
        if ((uint64_t)index_at(indices, wide, i) >= (uint64_t)s->rows) return false;
    return true;
}

/* The reference kernel's check words the error. */
static tufa_status *check_indices(const void *args, const plan_frame *frame) {
    const gather_step *s = args;
    const void *data = frame->memory[s->indices];
    if (s->wide ? all_in_range(s, data, true) : all_in_range(s, data, false)) return NULL;
    const tensor indices = tensor_borrow(s->op->in[1]->type.dtype, s->op->in[1]->type.shape, data);
    mem_arena scratch = {0};
    tufa_status *error =
        rows_by_index(&indices, &s->op->in[0]->type.shape, s->axis, &scratch, &(row_list){0});
    arena_free(&scratch);
    return error;
}

/* Rows `first` to `end` of one table's share. A constant size makes each memcpy a few moves. */
ALWAYS_INLINE void copy_rows(const gather_step *s, const void *indices, const char *table,
                             char *out, int64_t first, int64_t end, int64_t size) {
    const bool wide = s->wide;
    for (int64_t i = first; i < end; i++) {
        const char *later =
            table + index_at(indices, wide, int_min(i + ROWS_AHEAD, end - 1)) * size;
        for (int64_t line = 0; line < int_min(size, MOST_PREFETCHED); line += MEM_ALIGNMENT)
            __builtin_prefetch(later + line);
        memcpy(out + i * size, table + index_at(indices, wide, i) * size, (size_t)size);
    }
}

static void gather_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const gather_step *s = args;
    const void *indices = frame->memory[s->indices];
    for (int64_t t = first / s->count; t * s->count < end; t++) {
        const char *table = (const char *)frame->memory[s->table] + t * s->rows * s->row_size;
        char *out = (char *)frame->memory[s->out] + t * s->count * s->row_size;
        const int64_t from = int_max(first - t * s->count, 0);
        const int64_t to = int_min(end - t * s->count, s->count);
        switch (s->row_size) {
        case 4: copy_rows(s, indices, table, out, from, to, 4); break;
        case 32: copy_rows(s, indices, table, out, from, to, 32); break;
        case 64: copy_rows(s, indices, table, out, from, to, 64); break;
        default: copy_rows(s, indices, table, out, from, to, s->row_size);
        }
    }
}

tufa_status *lower_gather(planner *p, const ir_op *op) {
    const ir_type *table = &op->in[0]->type, *indices = &op->in[1]->type;
    const int64_t elements = shape_count(&op->out->type.shape);
    if (((const gather_attrs *)op->attrs)->batch_dims || !elements || !op->in[2]->type.value ||
        !dtype_in(indices->dtype, DTYPES_INDEX))
        return lower_reference(p, op);
    const int rank = table->shape.rank;
    const int axis = (int)(tensor_int(op->in[2]->type.value, 0) + rank) % rank;
    const int64_t row_length = shape_product(&table->shape, axis + 1, rank);
    gather_step *s;
    TRY_NEW(s, p->arena, 1);
    *s = (gather_step){op,
                       .axis = axis,
                       .wide = indices->dtype == TUFA_I64,
                       .count = shape_count(&indices->shape),
                       .rows = table->shape.dims[axis],
                       .row_size = row_length * (int64_t)dtype_size(table->dtype)};
    TRY(plan_read(p, op->in[0], &s->table));
    TRY(plan_read(p, op->in[1], &s->indices));
    TRY(plan_write(p, op->out, &s->out));
    const int64_t units = elements / row_length;
    const double cycles = (double)units * (CYCLES_PER_ROW + (double)s->row_size / 8);
    return plan_add_step(p, (plan_step){op, "gather", s, gather_work, units, .cycles = cycles,
                                        .call = check_indices});
}
