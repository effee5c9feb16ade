/* Elements of any numeric dtype, read and written through three wide types, so that one loop
 * serves every dtype. Indices are flat and unchecked. Conversions are those of TensorFlow's Cast on
 * x86: integers wrap, floats are cut toward zero, complex numbers lose their imaginary part.
 * A uint64 passes through int64_t with its bits unchanged. */
#pragma once

#include <complex.h>

#include "base/arena.h"
#include "base/text.h"
#include "tensor/tensor.h"

int64_t tensor_int(const tensor *t, int64_t index);
double tensor_real(const tensor *t, int64_t index);
double complex tensor_complex(const tensor *t, int64_t index);

void tensor_set_int(const tensor *t, int64_t index, int64_t value);
void tensor_set_real(const tensor *t, int64_t index, double value);
void tensor_set_complex(const tensor *t, int64_t index, double complex value);

/* The same for runs of elements, with the choice of dtype outside the loop. */
void tensor_load_ints(const tensor *t, int64_t first, int64_t count, int64_t *out);
void tensor_load_reals(const tensor *t, int64_t first, int64_t count, double *out);
void tensor_store_ints(const tensor *t, int64_t first, int64_t count, const int64_t *values);
void tensor_store_reals(const tensor *t, int64_t first, int64_t count, const double *values);

/* Every element, widened into the arena. */
tufa_status *tensor_ints(const tensor *t, mem_arena *arena, int64_t **out);
tufa_status *tensor_reals(const tensor *t, mem_arena *arena, double **out);

/* Converts every element of `from` into `to`, which has as many. */
void tensor_cast(const tensor *from, const tensor *to);

/* One element of any dtype as text that reads back exactly; a string is quoted. */
void tensor_format_element(const tensor *t, int64_t index, text *out);
