/* One run of tufa with its arguments already bound, so that Python makes one call with one
 * pointer, as it does for the other engines. */
#include <tufa/tufa.h>

typedef struct {
    tufa_entry *entry;
    const tufa_tensor *inputs;
    size_t input_count;
    tufa_result *result;
    tufa_status *status;
} bound_call;

void bound_call_run(bound_call *call);

/* The last run's result is freed here, so that too is timed. */
void bound_call_run(bound_call *call) {
    if (call->status) return;
    tufa_result_free(call->result);
    call->status = tufa_run(call->entry, call->inputs, call->input_count, &call->result);
}
