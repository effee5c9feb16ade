/* Kubernetes' JSON objects, read in place. A value is its own text, and an absent one is empty, so
 * a list of thousands of Nodes needs no memory beyond its bytes. */
#pragma once

#include "base/map.h"
#include "data/json.h"

/* All of it must be one JSON object. The functions below rely on that, and so cannot fail. */
tufa_status *doc_check(str json);

/* The member of an object with this key, which has no character that JSON escapes. */
str doc_find(str owner, str key);
static inline str doc_member(str owner, const char *key) { return doc_find(owner, str_of(key)); }

/* The same along a path such as "metadata.name". A null is absent. */
str doc_at(str owner, const char *path);

static inline bool doc_is_list(str value) { return value.size && *value.data == '['; }
static inline bool doc_is_object(str value) { return value.size && *value.data == '{'; }

/* What stands between a string's quotes, escapes and all; empty for any other value. Names that
 * Kubernetes has validated hold no escape, so they can be compared in this form. */
str doc_name(str value);

/* The text of a string; NULL for any other value. */
tufa_status *doc_text(str value, mem_arena *arena, const char **out);

/* Steps through a list or an object: `for (doc_cursor c = doc_enter(list); doc_next(&c);)`. */
typedef struct {
    str key, value; /* the key is as doc_name gives it */
    size_t index;
    str rest;
    json_items items;
} doc_cursor;

doc_cursor doc_enter(str value);
bool doc_next(doc_cursor *c);

/* For many look-ups. Maps each key of an object to a `str *` of its value; or the "name" of each
 * object in a list to that object. */
tufa_status *doc_index(str value, mem_arena *arena, map *out);
