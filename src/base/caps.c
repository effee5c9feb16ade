#include "base/caps.h"

#include "base/clock.h"

enum { NS_BETWEEN_QUESTIONS = 100000000 };

static _Thread_local caps *current;

caps *caps_current(void) { return current; }

/* A signal's handler may read the caps, so they must be whole before they are current. */
caps *caps_swap(caps *others) {
    caps *previous = current;
    atomic_signal_fence(memory_order_seq_cst);
    current = others;
    atomic_signal_fence(memory_order_seq_cst);
    return previous;
}

caps *caps_enter(caps *inner) {
    inner->outer = current;
    inner->thread = &current;
    if (current && !inner->budget) inner->budget = current->budget;
    return caps_swap(inner);
}

bool caps_are_timed(void) {
    const caps *c = current;
    while (c && !c->deadline && !c->is_called_off && !c->interrupt.is_wanted) c = c->outer;
    return c;
}

/* The clock starts at the first look, so that short work never asks. */
static void ask_if_due(caps *c) {
    if (!c->interrupt.is_wanted || c->thread != &current || c->is_interrupted) return;
    const int64_t now = clock_roughly_now();
    if (now < c->next_question) return;
    if (c->next_question) {
        caps *own = caps_swap(NULL); /* the caller may use the library meanwhile */
        const bool is_wanted = c->interrupt.is_wanted(c->interrupt.context);
        caps_swap(own);
        for (caps *each = c; each && is_wanted; each = each->outer) each->is_interrupted = true;
    }
    c->next_question = clock_roughly_now() + NS_BETWEEN_QUESTIONS;
}

void caps_ask_for_interrupt(void) {
    for (caps *c = current; c; c = c->outer) ask_if_due(c);
}

/* Of several that are late, the outermost began first, and is blamed. */
tufa_status *caps_check_time(void) {
    const caps *late = NULL;
    for (caps *c = current; c; c = c->outer) {
        ask_if_due(c);
        if (c->is_interrupted) return status_new(TUFA_CANCELLED, "%s was interrupted", c->work);
        if ((c->deadline && clock_now() >= c->deadline) || (c->is_called_off && *c->is_called_off))
            late = c;
    }
    return late ? status_new(TUFA_DEADLINE_EXCEEDED, "%s passed its time limit", late->work) : NULL;
}

tufa_status *caps_check_room(size_t size) {
    mem_budget *budget = current ? current->budget : NULL;
    TRY(mem_budget_take(budget, size));
    mem_budget_give(budget, size);
    return NULL;
}
