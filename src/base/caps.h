/* The caps on the memory and time of one piece of work, such as a load or a run. They hold for the
 * thread that enters them and for the pool's threads while they help it, so that no layer between
 * has to pass them on. Caps nest: the time of all that enclose the work counts, and the innermost
 * budget alone pays. The program's own code, a kernel or an interrupt, is called outside them. */
#pragma once

#include <stdatomic.h>

#include "base/mem.h"
#include "base/object.h"

typedef struct {
    tufa_interrupt *is_wanted; /* or NULL */
    void *context;
} caps_interrupt;

typedef struct caps {
    const char *work; /* for messages about time: "loading" */
    mem_budget *budget; /* pays for every allocation; NULL keeps that of the enclosing caps */
    int64_t deadline; /* on clock_now; 0 for none */
    const _Atomic bool *is_called_off; /* once true, it is as if the deadline had passed; or NULL */
    caps_interrupt interrupt; /* only the thread that entered asks it */

    struct caps *outer;
    const void *thread;
    int64_t next_question;
    atomic_bool is_interrupted, has_refused_memory;
} caps;

/* Those of this thread, or NULL. */
caps *caps_current(void);

/* Gives the thread these very caps, or none. Returns those to put back. */
caps *caps_swap(caps *others);

/* Puts `inner` inside the current caps, and returns those. */
caps *caps_enter(caps *inner);

/* The status of `call`, made under these caps. */
#define CAPS_UNDER(terms, call)             \
    ({                                      \
        caps inner_ = terms;                \
        caps *outer_ = caps_enter(&inner_); \
        tufa_status *outcome_ = (call);     \
        caps_swap(outer_);                  \
        outcome_;                           \
    })

/* The status of `call`, made with a budget of its own, of so many bytes; 0 keeps the current one.
 */
#define CAPS_WITHIN(size, call)                                                    \
    ({                                                                             \
        caps own_ = {0};                                                           \
        const size_t size_ = (size);                                               \
        tufa_status *result_ = size_ ? mem_budget_new(size_, &own_.budget) : NULL; \
        if (!result_) result_ = CAPS_UNDER(own_, call);                            \
        object_release(own_.budget);                                               \
        result_;                                                                   \
    })

/* Whether caps_check_time could ever fail. */
bool caps_are_timed(void);

/* Fails once a deadline has passed or the caller has interrupted. Any work that may take more than
 * a fraction of a second calls it as it goes. It costs a look at the clock. */
tufa_status *caps_check_time(void);

/* For a thread that only waits for its helpers: they see the answer. */
void caps_ask_for_interrupt(void);

/* Fails unless so many more bytes would fit. For memory that no budget is charged for. */
tufa_status *caps_check_room(size_t size);
