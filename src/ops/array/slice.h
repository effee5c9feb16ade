/* What a slice selects, for every op that reads or writes one. */
#pragma once

#include "ops/array/attrs.h"
#include "ops/call.h"

/* Along each axis of the sliced tensor; coded as dimensions where operands are partly known. */
typedef struct {
    int64_t begin[LIMIT_RANK], length[LIMIT_RANK], step[LIMIT_RANK];
    tensor_shape result; /* the lengths, with new axes added and indexed ones dropped */
} slice_spec;

/* `bounds` is three operands: begin, end and strides. The rank of `input` is known. */
tufa_status *strided_slice_resolve(const strided_slice_attrs *attrs, const tensor_shape *input,
                                   const ir_type *bounds, slice_spec *out);

/* Overwrites a slice of `t` with `value`, which broadcasts to it. */
tufa_status *strided_slice_assign(const strided_slice_attrs *attrs, const tensor *t,
                                  const tensor *bounds, const tensor *value);

#define STRIDED_SLICE_BOUNDS(flags)                                         \
    ARG("begin", DTYPES_INDEX | DTYPE(I16), ARG_U | ARG_RANK(1) | (flags)), \
        ARG("end", 0, ARG_U | ARG_RANK(1) | (flags)),                       \
        ARG("strides", 0, ARG_U | ARG_RANK(1) | (flags))

#define STRIDED_SLICE_ATTRS                                                    \
    OP_ATTRS(strided_slice_attrs, OP_ATTR(strided_slice_attrs, begin_mask, 0), \
             OP_ATTR(strided_slice_attrs, end_mask, 0),                        \
             OP_ATTR(strided_slice_attrs, ellipsis_mask, 0),                   \
             OP_ATTR(strided_slice_attrs, new_axis_mask, 0),                   \
             OP_ATTR(strided_slice_attrs, shrink_axis_mask, 0))
