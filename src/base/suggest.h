/* Finds the name that a mistyped one was meant to be. */
#pragma once

#include "base/str.h"

enum { SUGGEST_LONGEST = 255 }; /* a longer name is passed over */

typedef struct {
    str typed; /* borrowed */
    int distance; /* that the next name must beat */
    char hint[SUGGEST_LONGEST + 32]; /* ` (did you mean "name"?)`; empty while no name is near */
} suggestion;

suggestion suggest_for(str typed);

/* Offers a name. The nearest is kept, and the first of equals. */
PRINTF_LIKE(2) void suggest_offer(suggestion *s, const char *format, ...);

/* Offers each word of a space-separated list. */
suggestion suggest_among(const char *words, const char *typed);

/* The position of `typed` in such a list; or an error that gives the list. */
tufa_status *suggest_choose(const char *words, const char *typed, int *out);
