/* JSON, read in place with no node for a value, and written. Reading allows what Python writes and
 * people leave: NaN, Infinity and a last comma. */
#pragma once

#include "base/arena.h"
#include "base/text.h"

/* A JSON string in printable ASCII. A byte that is not part of valid UTF-8 becomes U+FFFD. */
void json_string(text *out, str s);

/* Drops white space from the front, and gives the next byte; 0 at the end. */
char json_peek(str *rest);

/* The size of the value that `data` begins with; 0 if a string or a bracket is left open. What is
 * inside it is checked only when that is read. */
size_t json_value_size(str data);

/* Takes a value off the front, as it is written. */
tufa_status *json_take_value(str *rest, str *out);

/* Takes a key, as it is written, and its colon. */
tufa_status *json_take_key(str *rest, str *out);

/* The text of a string that was taken. It may borrow from that. */
tufa_status *json_unquote(str written, mem_arena *arena, str *out);

/* Steps through a list or object: `json_items it = json_enter(&rest)`, where the bracket is next;
 * then json_more before each item, which takes the comma or the closing bracket. */
typedef struct {
    char closer;
    bool has_begun;
} json_items;

json_items json_enter(str *rest);
tufa_status *json_more(str *rest, json_items *items, bool *more);
