/* The features that a function parses from an input that takes serialized tf.Example. */
#pragma once

#include "data/rows/field.h"
#include "ir/ir.h"

/* Sets the features of each parameter's field, in order of name. It spoils the function. */
tufa_status *features_find(ir_func *func, mem_arena *arena, field *inputs);
