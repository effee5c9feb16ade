#include "base/text.h"
#include "kernels/kernels.h"

/* Some processors do a wide vector as two halves, so a quarter of the lanes is too many to waste.
 */
const kernel_set *kernels_fitting(const kernel_set *set, int64_t columns) {
    const int lanes = set->lanes;
    bool is_wasteful =
        columns < lanes || 4 * int_round_up(columns, lanes / 2) <= 3 * int_round_up(columns, lanes);
    return set->narrower && is_wasteful ? set->narrower : set;
}

tufa_status *kernels_select(const char *name, const kernel_set **out) {
    for (size_t i = 0; (*out = kernels_at(i)); i++)
        if (!name || !strcmp(name, (*out)->name)) return NULL;
    text message = {0};
    text_printf(&message, "this processor has no kernels \"%s\"; choose one of:", name);
    for (size_t i = 0; kernels_at(i); i++) text_printf(&message, " %s", kernels_at(i)->name);
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}
