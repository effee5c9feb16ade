/* The numbers that reading and writing a zip archive share. */
#pragma once

#define ZIP_LOCAL "PK\3\4" /* before each member's data */
#define ZIP_ENTRY "PK\1\2" /* for each member, in the directory */
#define ZIP_END64 "PK\6\6"
#define ZIP_LOCATOR "PK\6\7" /* of ZIP_END64, right before ZIP_END */
#define ZIP_END "PK\5\6"

enum {
    ZIP_LOCATOR_SIZE = 20,
    ZIP_END_SIZE = 22,
    ZIP_STORED = 0,
    ZIP_DEFLATED = 8,
    ZIP_ENCRYPTED = 1 << 0,
    ZIP_UTF8 = 1 << 11,
    /* Tags the extra field with the true values of an entry's sizes and offset that are all ones.
     */
    ZIP_EXTRA64 = 1,
};
