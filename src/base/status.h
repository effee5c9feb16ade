/* Errors. NULL is success; each layer adds what only it knows on the way out. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>

#include "base/macros.h"
#include "tufa/tufa.h"

#define STATUS_MAKER __attribute__((returns_nonnull, warn_unused_result, cold))

/* A newline in an argument is written as \n, so that no name can forge a line. */
STATUS_MAKER PRINTF_LIKE(2) tufa_status *status_new(tufa_code code, const char *format, ...);

/* For words whose lines are to be kept: another status's, the program's, or those of text_say. The
 * second puts them after the message, and takes over `status`. */
STATUS_MAKER tufa_status *status_verbatim(tufa_code code, const char *message);
STATUS_MAKER tufa_status *status_append(tufa_status *status, const char *more);

/* Puts "context: " before the message. Takes over `status`. */
STATUS_MAKER PRINTF_LIKE(2) tufa_status *status_wrap(tufa_status *status, const char *format, ...);

/* A shared status: reporting it allocates nothing. It blames the memory cap if that has refused. */
STATUS_MAKER tufa_status *status_no_memory(void);

/* Wraps that shared status alone, since any other says where already. NULL stays NULL. */
tufa_status *status_locate_no_memory(tufa_status *status, const char *where);

/* The system's wording for an errno value. */
STATUS_MAKER tufa_status *status_from_errno(int number);

/* Whether time ran out or the caller interrupted. */
bool status_is_halt(const tufa_status *status);

/* For optional work: drops an error, unless memory or time ran out or a file is damaged. */
tufa_status *status_unless_harmless(tufa_status *status);

/* For a reader that was given a model's input rather than a file: damage is an invalid argument. */
tufa_status *status_of_input(tufa_status *status);

#define status_invalid(...) status_new(TUFA_INVALID_ARGUMENT, __VA_ARGS__)
#define status_unimplemented(...) status_new(TUFA_UNIMPLEMENTED, __VA_ARGS__)
#define status_corrupt(...) status_new(TUFA_DATA_LOSS, __VA_ARGS__)
#define status_internal(...) status_new(TUFA_INTERNAL, __VA_ARGS__)

/* Returns a status that was just made. The static analyzer does not act on returns_nonnull. */
#define RETURN_MADE(status)                  \
    do {                                     \
        tufa_status *made_ = (status);       \
        if (!made_) __builtin_unreachable(); \
        return made_;                        \
    } while (0)

/* Returns the error of `call`, if any, after adding the optional printf-style context. */
#define TRY(call, ...)                                                 \
    do {                                                               \
        tufa_status *failure_ = (call);                                \
        if (failure_) {                                                \
            __VA_OPT__(failure_ = status_wrap(failure_, __VA_ARGS__);) \
            RETURN_MADE(failure_);                                     \
        }                                                              \
    } while (0)

/* Returns TUFA_INVALID_ARGUMENT with the printf-style message unless `condition` holds. */
#define REQUIRE(condition, ...)                                     \
    do {                                                            \
        if (!(condition)) RETURN_MADE(status_invalid(__VA_ARGS__)); \
    } while (0)

/* Returns "out of memory" if an allocation gave NULL. */
#define TRY_ALLOC(pointer)                                      \
    do {                                                        \
        if ((pointer) == NULL) RETURN_MADE(status_no_memory()); \
    } while (0)
