/* A list of tensors: the store behind TensorList, TensorArray, Stack and Optional. It is a counted
 * object, which may be changed only while it is unique. */
#pragma once

#include "ops/call.h"

typedef struct {
    object base;
    mem_budget *budget;
    tufa_dtype dtype; /* TUFA_NO_DTYPE for items of any dtype */
    tensor_shape element_shape; /* as far as it is known */
    int64_t count, limit; /* the limit is on pushing, and negative for none */
    tensor *items; /* one that was never set holds nothing, and reads as zeros */
    tensor storage; /* of `items` */
    int depth; /* of lists within lists */
} tensor_list;

extern const object_class list_class;

/* An empty list, which the caller releases. */
tufa_status *list_new(mem_budget *budget, tufa_dtype dtype, const tensor_shape *element_shape,
                      tensor_list **out);

/* The same, held by a new variant scalar. */
tufa_status *list_new_in(tensor *handle, mem_budget *budget, tufa_dtype dtype,
                         const tensor_shape *element_shape, tensor_list **out);

/* Makes the list that *handle holds safe to change, by replacing it with a copy if it is shared. */
tufa_status *list_make_unique(tensor *handle, mem_budget *budget, tensor_list **out);

/* One element of a tensor of lists, as a borrowed handle. */
static inline tensor list_handle_at(const tensor *lists, int64_t index) {
    return tensor_borrow(TUFA_VARIANT, SHAPE_SCALAR, tensor_at(lists, index));
}

/* Growing one item at a time takes constant time on average. */
tufa_status *list_resize(tensor_list *list, int64_t count);

tufa_status *list_check_dtype(const tensor_list *list, tufa_dtype dtype);
tufa_status *list_check_index(const tensor_list *list, int64_t index);
tufa_status *list_set(tensor_list *list, int64_t index, const tensor *item);
tufa_status *list_push(tensor_list *list, const tensor *item);

/* Row `index` of a tensor, or `count` rows, as a view that borrows its reference from it. */
tensor list_row(const tensor *whole, int64_t index);
tensor list_rows(const tensor *whole, int64_t first, int64_t count);

/* Sets the item at each index to a row of `whole`, growing the list to suit. Without indices, the
 * rows go in order. */
tufa_status *list_scatter(tensor_list *list, const tensor *whole, const tensor *indices);

/* Makes the list hold runs of rows of `whole`, with these lengths. */
tufa_status *list_split(tensor_list *list, const tensor *whole, const tensor *lengths);

/* The next three give new tensors. `shape` is what the caller knows of the items' shape. */
tufa_status *list_get(const tensor_list *list, int64_t index, tensor_shape shape, tensor *out);

/* Stacks the items at these indices, or without indices all of them. */
tufa_status *list_gather(const tensor_list *list, const tensor *indices, tensor_shape shape,
                         tensor *out);

/* Joins the items' rows into out[0], and gives their numbers in out[1]. `unset_rows`, if not NULL,
 * tells how many rows the items that were never set have. */
tufa_status *list_concat(const tensor_list *list, tensor_shape shape, const tensor *unset_rows,
                         tensor *out);
