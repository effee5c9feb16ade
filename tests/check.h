/* What every C test includes: cmocka, and assertions on statuses. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/status.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define RUN_TESTS(...)                                    \
    int main(void) {                                      \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

/* cmocka's failures jump out of the test, which the analyzer cannot see. */
#define FAIL(...)                \
    do {                         \
        fail_msg(__VA_ARGS__);   \
        __builtin_unreachable(); \
    } while (0)

#define assert_ok(call)                                        \
    do {                                                       \
        tufa_status *status_ = (call);                         \
        if (status_) FAIL("%s", tufa_status_message(status_)); \
    } while (0)

/* The call must fail with a message that contains `part`. */
#define assert_fails(call, part)                                                     \
    do {                                                                             \
        tufa_status *status_ = (call);                                               \
        if (!strstr(tufa_status_message(status_), part) || !status_)                 \
            FAIL("expected \"%s\", got \"%s\"", part, tufa_status_message(status_)); \
        tufa_status_free(status_);                                                   \
    } while (0)
