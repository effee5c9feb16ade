/* A TensorFlow node's attributes, in the two forms that a .tflite file has for them. */
#pragma once

#include "ops/control/unsupported.h"
#include "wire/message.h"

/* A Flex op's options are a FlexBuffer vector of the op's name and its encoded node. With none, the
 * node is empty. */
tufa_status *custom_read_flex(str options, mem_arena *arena, Tf__Node **out);
tufa_status *custom_write_flex(const Tf__Node *node, mem_arena *arena, str *out);

/* A custom op's are a FlexBuffer map. Dtypes have LiteRT's numbers, and a shape is a list. It has
 * no room for a tensor, a function or a list of shapes, and leaves those out. */
bool custom_map_holds(const Tf__AttrValue *value);
tufa_status *custom_write_map(const Tf__Node *node, mem_arena *arena, str *out);

/* Sets a stand-in's `options` and `node`. */
tufa_status *custom_describe(const Tf__Node *node, mem_arena *arena, unsupported_attrs *attrs);
