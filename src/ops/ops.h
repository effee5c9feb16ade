/* The table of ops. */
#pragma once

#include "ops/call.h"

#define OP(name) extern const op_def op_##name;
#include "ops/ops.def"
#undef OP

/* By TensorFlow's name or an alias; NULL if there is none. It searches the whole table. */
const op_def *op_find(str name);
