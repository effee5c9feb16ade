/* Numbers as people write them in tables: 1,234.5 or 1.234,5 or 1 234, 3.0 for 3, yes for 1. */
#pragma once

#include "tensor/dtype.h"

/* What separates a number from its fraction. The other mark may separate its thousands. */
typedef enum {
    MARK_LIKELY_POINT, /* not known; but 1.234 is a fraction */
    MARK_UNKNOWN,
    MARK_POINT,
    MARK_COMMA,
} decimal_mark;

str number_trim(str s);

/* Empty, or NA, N/A, #N/A, NaN, null, None or ?, in any case. */
bool number_is_missing(str s);

/* Whether it is a number, or a truth value, under MARK_POINT or MARK_COMMA. */
bool number_is_written(str s, decimal_mark mark);

/* Stores one element. Floats go to the nearest, and any other loss is refused; so is a number that
 * means two things while the mark is not known. */
tufa_status *number_read(str s, decimal_mark mark, tufa_dtype dtype, void *to);

/* Only the usual forms of the usual dtypes, at a fraction of the cost. It gives the element's size,
 * which is at most a double's; or 0 for any other. */
size_t number_read_plain(str s, decimal_mark mark, tufa_dtype dtype, void *to);
