/* The extender's two answers to a request of kube-scheduler. On failure *out is unfinished. */
#pragma once

#include "base/text.h"

tufa_status *extender_filter(str body, text *out);
tufa_status *extender_prioritize(str body, text *out);
