/* Text files that are built into a program. */
#pragma once

/* Defines `symbol` as a C string with the file's text. The path is found as an #include's is. The
 * compiler does not see the file, so CMake must list it in the source's OBJECT_DEPENDS. */
#define EMBED_TEXT(symbol, path)                                                              \
    __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char symbol[] __attribute__((visibility("hidden")))
