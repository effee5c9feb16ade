#include "export/write_sparsity.h"

#include "import/tflite/schema.h"

/* A member of the union of index vectors. */
typedef struct {
    int tag;
    flat_type type;
} index_kind;

static index_kind kind_for(attr_ints indices) {
    static const index_kind by_size[] = {
        [1] = {3, FLAT_U8}, [2] = {2, FLAT_U16}, [4] = {1, FLAT_I32}};
    int64_t largest = 0;
    for (int64_t i = 0; i < indices.count; i++) largest = int_max(largest, indices.items[i]);
    return by_size[sparsity_index_size(largest)];
}

static void reserve_indices(flat_record *level, int tag_field, attr_ints indices) {
    flat_set_int(level, tag_field, FLAT_U8, kind_for(indices).tag, 0);
    flat_reserve(level, tag_field + 1);
}

static void write_indices(flat_writer *w, const flat_record *level, int tag_field,
                          attr_ints indices) {
    flat_record r = {0};
    flat_reserve(&r, 0);
    flat_write_table(w, level->slots[tag_field + 1], &r);
    flat_write_ints(w, r.slots[0], kind_for(indices).type, indices.items, indices.count);
}

static void write_level(flat_writer *w, flat_slot slot, const tflite_level *level) {
    flat_record r = {0};
    flat_set_int(&r, LEVEL_FORMAT, FLAT_I8, !level->is_dense, 0);
    flat_set_int(&r, LEVEL_SIZE, FLAT_I32, level->size, 0);
    if (!level->is_dense) {
        reserve_indices(&r, LEVEL_SEGMENTS_TAG, level->segments);
        reserve_indices(&r, LEVEL_INDICES_TAG, level->indices);
    }
    flat_write_table(w, slot, &r);
    if (level->is_dense) return;
    write_indices(w, &r, LEVEL_SEGMENTS_TAG, level->segments);
    write_indices(w, &r, LEVEL_INDICES_TAG, level->indices);
}

void sparsity_write(flat_writer *w, flat_slot slot, const tflite_sparsity *s) {
    flat_record r = {0};
    for (int field = 0; field <= SPARSITY_LEVELS; field++) flat_reserve(&r, field);
    flat_write_table(w, slot, &r);
    flat_write_ints(w, r.slots[SPARSITY_ORDER], FLAT_I32, s->order.items, s->order.count);
    flat_write_ints(w, r.slots[SPARSITY_BLOCK_AXES], FLAT_I32, s->block_axes.items,
                    s->block_axes.count);
    flat_slot first = flat_write_slots(w, r.slots[SPARSITY_LEVELS], (size_t)s->order.count);
    for (size_t i = 0; i < (size_t)s->order.count; i++)
        write_level(w, flat_slot_at(first, i), &s->levels[i]);
}
