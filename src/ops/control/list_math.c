#include "ops/control/list_math.h"

#include "ops/array/combine.h"
#include "ops/control/list.h"

static tufa_status *list_at(const tensor *lists, int64_t index, tensor_list **out) {
    tensor handle = list_handle_at(lists, index);
    return tensor_object(&handle, &list_class, (void **)out);
}

/* Sets an element of `lists` to a new list like `model`, none of whose items is set. */
static tufa_status *blank_list(const op_call *call, const tensor_list *model, const tensor *lists,
                               int64_t index, tensor_list **out) {
    TRY(caps_check_time()); /* lists that share inner lists multiply the work */
    TRY(list_new(call->env->budget, model->dtype, &model->element_shape, out));
    TRY(arena_adopt(call->scratch, *out));
    ((tensor_list **)lists->data)[index] = *out;
    (*out)->limit = model->limit;
    (*out)->depth = model->depth;
    return list_resize(*out, model->count);
}

static tufa_status *zero_item(const op_call *call, const tensor *item, tensor *out) {
    if (!item->dtype) return NULL;
    TRY(tensor_alloc(call->env->budget, item->dtype, &item->shape, out));
    if (item->dtype == TUFA_VARIANT) TRY(list_zeros_like(call, item, out));
    else tensor_zero(out);
    return tensor_seal(out);
}

tufa_status *list_zeros_like(const op_call *call, const tensor *lists, const tensor *out) {
    for (int64_t i = 0; i < lists->count; i++) {
        tensor_list *list, *zeros;
        TRY(list_at(lists, i, &list));
        TRY(blank_list(call, list, out, i, &zeros));
        for (int64_t k = 0; k < list->count; k++)
            TRY(zero_item(call, &list->items[k], &zeros->items[k]));
    }
    return NULL;
}

static tufa_status *add_items(const op_call *call, const tensor *a, const tensor *b, tensor *out) {
    if (!a->dtype || !b->dtype) {
        *out = tensor_share(a->dtype ? a : b);
        return NULL;
    }
    REQUIRE(a->dtype == b->dtype && shape_same(&a->shape, &b->shape) &&
                dtype_in(a->dtype, DTYPES_NUMBER | DTYPE(VARIANT)),
            "cannot add the items %s%s and %s%s", dtype_name(a->dtype), SHAPE_TEXT(&a->shape),
            dtype_name(b->dtype), SHAPE_TEXT(&b->shape));
    TRY(tensor_alloc(call->env->budget, a->dtype, &a->shape, out));
    if (a->dtype == TUFA_VARIANT) {
        TRY(list_add(call, a, b, out));
        return tensor_seal(out);
    }
    TRY(combine_all(COMBINE_ASSIGN, out, a));
    return combine_all(COMBINE_ADD, out, b);
}

tufa_status *list_add(const op_call *call, const tensor *a, const tensor *b, const tensor *out) {
    for (int64_t i = 0; i < a->count; i++) {
        tensor_list *x, *y, *sum;
        TRY(list_at(a, i, &x));
        TRY(list_at(b, i, &y));
        REQUIRE(x->dtype == y->dtype && x->count == y->count,
                "cannot add lists of %" PRId64 " %s and %" PRId64 " %s items", x->count,
                dtype_name(x->dtype), y->count, dtype_name(y->dtype));
        TRY(blank_list(call, x, out, i, &sum));
        TRY(shape_merge(&x->element_shape, &y->element_shape, &sum->element_shape));
        sum->depth = (int)int_max(x->depth, y->depth);
        for (int64_t k = 0; k < x->count; k++)
            TRY(add_items(call, &x->items[k], &y->items[k], &sum->items[k]));
    }
    return NULL;
}
