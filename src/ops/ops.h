/* The table of ops. */
#pragma once

#include "ops/call.h"

#define OP(id) extern const op_def op_##id;
#include "ops/ops.def"

/* By TensorFlow's name or an alias; NULL if there is none. It searches the whole table. */
const op_def *op_find(str name);

/* An op's own name at index 0, then its aliases, then NULL. */
const char *op_name_at(const op_def *def, int index);
