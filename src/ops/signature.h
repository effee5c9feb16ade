/* Ops as TensorFlow declares them, for whatever writes or checks its nodes. An op_def has only the
 * attributes that change what is computed; a signature also has those that name dtypes, the lengths
 * of lists and hints. */
#pragma once

#include "ir/op_def.h"
#include "wire/message.h"

/* Sets *out to NULL if there is no such op. It searches the whole table. */
tufa_status *signature_find(str name, mem_arena *arena, Tf__OpDef **out);
bool signature_exists(str name);

/* Those of every op, by name. */
tufa_status *signature_list(mem_arena *arena, Tf__OpList **out);

/* NULL if the op has no such attribute. */
const Tf__AttrDef *signature_attr(const Tf__OpDef *signature, const char *name);

/* As a signature spells it, such as "list(int)". */
const char *signature_kind_name(attr_kind kind);

/* A value as a node holds it. The result borrows from the value, which must not be deferred. */
tufa_status *signature_value(attr_value value, mem_arena *arena, Tf__AttrValue **out);

/* The same for one field of an op's attributes. */
tufa_status *signature_field(const attr_def *row, const void *attrs, mem_arena *arena,
                             Tf__AttrValue **out);
