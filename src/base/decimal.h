/* Decimal numbers by double arithmetic, for the cases in which that is provably enough. It is ten
 * times as fast as the C library, which str.h and text.h turn to for the rest. */
#pragma once

#include "base/str.h"

/* Reads "-12.5e3" as the nearest double, or float. False for any other form, and for a number that
 * needs more care. */
bool decimal_read(str s, bool as_float, double *out);

/* The same for a number that other text may follow. Gives its end, or NULL. */
const char *decimal_take(const char *at, const char *end, bool as_float, double *out);

enum { DECIMAL_ROOM = 24 };

/* Writes a finite float as "%g" would, with the fewest digits that read back as it, whether they
 * are read as a float or by way of a double. Gives their end. */
char *decimal_write_float(float value, char *to);
/* Writes a float as "%g" would if that reads back as it, and otherwise as "%.9g". NULL for one that
 * is not normal or zero, or needs more care. */
char *decimal_write_six_or_nine(float value, char *to);

char *decimal_write_int(int64_t value, char *to);
