/* The table of ops. */
#pragma once

#include "ops/call.h"

#define OP(name) extern const op_def op_##name;
#include "ops/ops.def"
#undef OP

/* By TensorFlow's name or an alias; NULL if there is none. It searches the whole table. */
const op_def *op_find(str name);

/* Every op in turn; NULL past the last. */
const op_def *op_at(size_t index);
