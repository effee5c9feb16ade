/* Searching UTF-8 text for a pattern in RE2's syntax. */
#pragma once

#include "ops/call.h"

/* One thread's use of a compiled pattern. It lasts as long as the call's scratch. */
typedef struct regex_search regex_search;

typedef enum {
    REGEX_WHOLE = 1 << 0, /* it must match all of the text */
    REGEX_CONSTANT = 1 << 1, /* the model keeps the compiled pattern for later runs */
} regex_flag;

tufa_status *regex_begin(const op_call *call, str pattern, unsigned flags, regex_search **out);

int regex_group_count(const regex_search *search);

/* Looks for the first match from byte `start` on. Fails if that takes too many steps. */
tufa_status *regex_find(regex_search *search, str subject, size_t start, bool *found);

/* A part of the subject in the last match: group 0 is all of it, and an unused group is empty. */
str regex_group(const regex_search *search, int group);

/* The highest group that took part in the last match. */
int regex_last_group(const regex_search *search);
