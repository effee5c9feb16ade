#include "ops/ops.h"

static tufa_status *no_op_eval(op_call *call) {
    (void)call;
    return NULL;
}

const op_def op_no_op = {.name = "NoOp", .eval = no_op_eval};
