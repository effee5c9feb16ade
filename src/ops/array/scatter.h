/* Scattering by index tuples, into a new tensor or into a variable. */
#pragma once

#include "ops/array/combine.h"

/* Updates the rows of `to` that `indices` selects. The call's attributes are index_policy_attrs. */
tufa_status *scatter_by_tuple(const op_call *call, const tensor *to, const tensor *indices,
                              const tensor *updates);
