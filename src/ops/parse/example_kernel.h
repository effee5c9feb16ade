#pragma once

#include "ops/call.h"

/* The kernel of every op that parses tf.Example or tf.SequenceExample. */
tufa_status *example_eval(op_call *call);
