/* A node, as protobuf holds it, against the signature of its op. */
#pragma once

#include "ops/signature.h"

enum { REFERENCE_OFFSET = 100 }; /* what a reference adds to the number of its dtype */

/* NULL if the node does not have it. */
const Tf__AttrValue *node_attr(const Tf__Node *def, const char *name);

/* Adds an attribute that the node lacks. */
tufa_status *node_add_attr(Tf__Node *def, const char *name, const Tf__AttrValue *value,
                           mem_arena *arena);

/* Checks the attributes, and adds the defaults. */
tufa_status *node_complete(Tf__Node *def, const Tf__OpDef *signature, mem_arena *arena);

/* NULL for a value that is no list. Older files leave an empty list unset. */
const Tf__AttrList *node_list_of(const Tf__AttrValue *value);

/* How many items there are; and unless there are none, their kind, such as "int". */
size_t node_list_size(const Tf__AttrList *list, const char **kind);

/* The kind of a value that is no list. */
const char *node_kind_of(const Tf__AttrValue *value);

/* Fails unless the value is of a kind such as "int" or "list(type)". */
tufa_status *node_check_kind(const Tf__AttrValue *value, const char *kind);

/* How many tensors an argument stands for; -1 if the attribute that says so is not set. */
int64_t node_arg_length(const Tf__Node *def, const Tf__Argument *arg);

/* Of one of the tensors of an argument, whose length is known. */
Tf__DataType node_arg_dtype(const Tf__Node *def, const Tf__Argument *arg, int64_t index);
