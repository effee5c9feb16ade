#include "ops/control/list.h"

#include "ops/interpret.h"

static void list_destroy(object *self) {
    tensor_list *list = (tensor_list *)self;
    op_release_all(list->items, (int)list->count);
    tensor_release(&list->storage);
    object_release(list->budget);
    mem_free(list);
}

const object_class list_class = {"tensor list", list_destroy};

tufa_status *list_new(mem_budget *budget, tufa_dtype dtype, const tensor_shape *element_shape,
                      tensor_list **out) {
    TRY(shape_check(element_shape));
    tensor_list *list;
    TRY_ALLOC(list = mem_alloc(sizeof *list));
    *list = (tensor_list){.budget = object_retain(budget),
                          .dtype = dtype,
                          .element_shape = *element_shape,
                          .limit = -1};
    object_init(&list->base, &list_class);
    *out = list;
    return NULL;
}

tufa_status *list_new_in(tensor *handle, mem_budget *budget, tufa_dtype dtype,
                         const tensor_shape *element_shape, tensor_list **out) {
    TRY(list_new(budget, dtype, element_shape, out));
    tufa_status *error = tensor_of_object(TUFA_VARIANT, *out, handle);
    object_release(*out);
    return error;
}

static tufa_status *copy_list(const tensor_list *from, mem_budget *budget, tensor *handle,
                              tensor_list **out) {
    TRY(list_new_in(handle, budget, from->dtype, &from->element_shape, out));
    TRY(list_resize(*out, from->count));
    for (int64_t i = 0; i < from->count; i++) (*out)->items[i] = tensor_share(&from->items[i]);
    (*out)->limit = from->limit;
    (*out)->depth = from->depth;
    return NULL;
}

tufa_status *list_make_unique(tensor *handle, mem_budget *budget, tensor_list **out) {
    TRY(tensor_object(handle, &list_class, (void **)out));
    if (tensor_is_unique(handle) && object_is_unique(&(*out)->base)) return NULL;
    tensor shared = tensor_move(handle);
    tufa_status *error = copy_list(*out, budget, handle, out);
    tensor_release(&shared);
    return error;
}

tufa_status *list_resize(tensor_list *list, int64_t count) {
    REQUIRE(count >= 0 && count <= INT32_MAX, "a list cannot have %" PRId64 " items", count);
    if (count * (int64_t)sizeof(tensor) > list->storage.count) {
        int64_t size = int_max(count, 2 * list->count) * (int64_t)sizeof(tensor);
        tensor larger = {0};
        TRY(tensor_alloc(list->budget, TUFA_U8, &SHAPE(size), &larger));
        mem_copy(larger.data, list->items, (size_t)list->count * sizeof(tensor));
        tensor_release(&list->storage);
        list->storage = larger;
        list->items = larger.data;
    }
    while (list->count > count) tensor_release(&list->items[--list->count]);
    while (list->count < count) list->items[list->count++] = (tensor){0};
    return NULL;
}

tufa_status *list_check_dtype(const tensor_list *list, tufa_dtype dtype) {
    REQUIRE(list->dtype == dtype, "the list holds %s, not %s", dtype_name(list->dtype),
            dtype_name(dtype));
    return NULL;
}

tufa_status *list_check_index(const tensor_list *list, int64_t index) {
    REQUIRE(index >= 0 && index < list->count,
            "index %" PRId64 " is outside a list of %" PRId64 " items", index, list->count);
    return NULL;
}

/* Freeing a list recurses into the lists that it holds. */
static tufa_status *note_depth(tensor_list *list, const tensor *item) {
    for (int64_t i = 0; item->dtype == TUFA_VARIANT && i < item->count; i++) {
        const tensor_list *inner = ((tensor_list **)item->data)[i];
        if (!inner || inner->base.kind != &list_class) continue;
        REQUIRE(inner->depth < LIMIT_NESTING, "lists are nested deeper than %d", LIMIT_NESTING);
        list->depth = (int)int_max(list->depth, inner->depth + 1);
    }
    return NULL;
}

tufa_status *list_set(tensor_list *list, int64_t index, const tensor *item) {
    if (list->dtype) TRY(list_check_dtype(list, item->dtype));
    TRY(list_check_index(list, index));
    REQUIRE(shape_compatible(&item->shape, &list->element_shape),
            "an item of shape %s does not suit a list of %s", SHAPE_TEXT(&item->shape),
            SHAPE_TEXT(&list->element_shape));
    TRY(note_depth(list, item));
    tensor kept = {0};
    TRY(tensor_keep(list->budget, item, &kept));
    tensor_release(&list->items[index]);
    list->items[index] = kept;
    return NULL;
}

tufa_status *list_push(tensor_list *list, const tensor *item) {
    REQUIRE(list->limit < 0 || list->count < list->limit, "the list is full at %" PRId64 " items",
            list->limit);
    TRY(list_resize(list, list->count + 1));
    tufa_status *error = list_set(list, list->count - 1, item);
    if (error) list->count--;
    return error;
}

tensor list_rows(const tensor *whole, int64_t first, int64_t count) {
    int64_t width = shape_product(&whole->shape, 1, whole->shape.rank);
    tensor rows = {whole->dtype, whole->shape, count * width, tensor_at(whole, first * width),
                   whole->owner};
    rows.shape.dims[0] = count;
    return rows;
}

tensor list_row(const tensor *whole, int64_t index) {
    tensor row = list_rows(whole, index, 1);
    shape_remove(&row.shape, 0);
    return row;
}

static int64_t index_at(const tensor *indices, int64_t i) {
    return indices ? tensor_int(indices, i) : i;
}

tufa_status *list_scatter(tensor_list *list, const tensor *whole, const tensor *indices) {
    int64_t rows = whole->shape.dims[0];
    REQUIRE(!indices || indices->count == rows,
            "there are %" PRId64 " indices for %" PRId64 " rows", indices->count, rows);
    if (!indices) TRY(list_resize(list, rows));
    for (int64_t i = 0; i < rows; i++) {
        int64_t index = index_at(indices, i);
        if (index >= list->count) TRY(list_resize(list, index + 1));
        tensor row = list_row(whole, i);
        TRY(list_set(list, index, &row));
    }
    return NULL;
}

tufa_status *list_split(tensor_list *list, const tensor *whole, const tensor *lengths) {
    int64_t first = 0, total = whole->shape.dims[0];
    TRY(list_resize(list, lengths->count));
    for (int64_t i = 0; i < lengths->count; i++) {
        int64_t length = tensor_int(lengths, i);
        REQUIRE(length >= 0 && length <= total - first,
                "length %" PRId64 " does not fit in the %" PRId64 " rows that are left", length,
                total - first);
        tensor rows = list_rows(whole, first, length);
        TRY(list_set(list, i, &rows));
        first += length;
    }
    REQUIRE(first == total, "the lengths cover %" PRId64 " of %" PRId64 " rows", first, total);
    return NULL;
}

/* Narrows `shape` to the one shape that these items have. */
static tufa_status *settle_shape(const tensor_list *list, const tensor *indices, int64_t count,
                                 tensor_shape *shape) {
    TRY(shape_merge(shape, &list->element_shape, shape), "the items' shape");
    for (int64_t i = 0; i < count; i++) {
        int64_t index = index_at(indices, i);
        TRY(list_check_index(list, index));
        const tensor *item = &list->items[index];
        if (item->dtype) TRY(shape_merge(shape, &item->shape, shape), "item %" PRId64, index);
    }
    REQUIRE(shape_is_static(shape), "no item is set, and their shape is known only as %s",
            SHAPE_TEXT(shape));
    return NULL;
}

tufa_status *list_get(const tensor_list *list, int64_t index, tensor_shape shape, tensor *out) {
    TRY(list_check_index(list, index));
    const tensor *item = &list->items[index];
    TRY(shape_merge(&shape, item->dtype ? &item->shape : &list->element_shape, &shape),
        "item %" PRId64, index);
    if (item->dtype) {
        *out = tensor_share(item);
        return NULL;
    }
    if (!shape_is_static(&shape)) TRY(settle_shape(list, NULL, list->count, &shape));
    TRY(tensor_alloc(list->budget, list->dtype, &shape, out));
    tensor_zero(out);
    return NULL;
}

static void copy_item(const tensor *item, const tensor *to) {
    if (item->dtype) mem_copy(to->data, item->data, tensor_bytes(to));
    else tensor_zero(to);
}

tufa_status *list_gather(const tensor_list *list, const tensor *indices, tensor_shape shape,
                         tensor *out) {
    int64_t count = indices ? indices->count : list->count;
    TRY(settle_shape(list, indices, count, &shape));
    TRY(shape_insert(&shape, 0, count));
    TRY(tensor_alloc(list->budget, list->dtype, &shape, out));
    for (int64_t i = 0; i < count; i++) {
        tensor row = list_row(out, i);
        copy_item(&list->items[index_at(indices, i)], &row);
    }
    return NULL;
}

/* Narrows the shape of a row. Its first dimension becomes the number of rows that every item has,
 * if there is one. */
static tufa_status *settle_rows(const tensor_list *list, tensor_shape *shape) {
    if (shape->rank > 0) shape->dims[0] = DIM_UNKNOWN;
    TRY(shape_merge(shape, &list->element_shape, shape), "the items' shape");
    REQUIRE(shape->rank != 0, "scalars cannot be concatenated");
    bool open = shape->rank < 0 || !dim_is_known(shape_product(shape, 1, shape->rank));
    int64_t rows = shape->rank > 0 ? shape->dims[0] : DIM_UNKNOWN;
    for (int64_t i = 0, seen = 0; i < list->count; i++) {
        const tensor *item = &list->items[i];
        if (!item->dtype) continue;
        REQUIRE(item->shape.rank > 0, "scalars cannot be concatenated");
        shape->dims[0] = DIM_UNKNOWN;
        TRY(shape_merge(shape, &item->shape, shape), "item %" PRId64, i);
        if (open) rows = !seen++ || rows == shape->dims[0] ? shape->dims[0] : DIM_UNKNOWN;
    }
    shape->dims[0] = 0;
    REQUIRE(shape_is_static(shape), "no item is set, and their shape is not fully known");
    shape->dims[0] = rows;
    return NULL;
}

tufa_status *list_concat(const tensor_list *list, tensor_shape shape, const tensor *unset_rows,
                         tensor *out) {
    TRY(settle_rows(list, &shape));
    TRY(tensor_alloc(list->budget, TUFA_I64, &SHAPE(list->count), &out[1]));
    int64_t *lengths = out[1].data, total = 0;
    for (int64_t i = 0; i < list->count; i++) {
        lengths[i] = list->items[i].dtype ? list->items[i].shape.dims[0] : shape.dims[0];
        if (lengths[i] < 0 && unset_rows && i < unset_rows->count)
            lengths[i] = tensor_int(unset_rows, i);
        REQUIRE(lengths[i] >= 0, "item %" PRId64 " is not set, and its length is unknown", i);
        total = dim_add(total, lengths[i]);
    }
    shape.dims[0] = total;
    TRY(tensor_alloc(list->budget, list->dtype, &shape, &out[0]));
    for (int64_t i = 0, first = 0; i < list->count; first += lengths[i++]) {
        tensor rows = list_rows(&out[0], first, lengths[i]);
        copy_item(&list->items[i], &rows);
    }
    return NULL;
}
