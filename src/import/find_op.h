/* The ops that a model's file may name. */
#pragma once

#include "ir/op_def.h"

/* As op_find, but NULL for tufa's own ops, which trust the passes that make them. */
const op_def *import_find_op(str name);
