#include "ops/nn/format.h"

#include <math.h>

#include "tensor/walk.h"

/* Copies [batch, rows, columns] as [batch, columns, rows]. */
static tufa_status *swap_axes(int64_t batch, int64_t rows, int64_t columns, const double *from,
                              mem_arena *arena, double **out) {
    TRY_NEW(*out, arena, batch * rows * columns);
    walk_copy(&SHAPE(batch, columns, rows), sizeof *from, *out, NULL, from,
              (int64_t[]){rows * columns, 1, columns});
    return NULL;
}

tufa_status *format_load(const tensor *t, int format, mem_arena *arena, double **out) {
    TRY(tensor_reals(t, arena, out));
    for (int64_t i = 0; t->dtype == TUFA_I64 && i < t->count; i++)
        if (fabs((*out)[i]) >= 0x1p53)
            return status_unimplemented("%" PRId64 " has more than 53 bits", tensor_int(t, i));
    if (!format_channels_first(format)) return NULL;
    const tensor_shape *s = &t->shape;
    return swap_axes(s->dims[0], s->dims[1], shape_product(s, 2, s->rank), *out, arena, out);
}

tufa_status *format_store(const tensor *t, int format, mem_arena *arena, const double *values) {
    const tensor_shape *s = &t->shape;
    if (format_channels_first(format)) {
        double *swapped;
        TRY(swap_axes(s->dims[0], shape_product(s, 2, s->rank), s->dims[1], values, arena,
                      &swapped));
        values = swapped;
    }
    tensor_store_reals(t, 0, t->count, values);
    return NULL;
}
