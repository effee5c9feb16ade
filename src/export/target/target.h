/* Writing for a runtime that has only some of LiteRT's ops. Each step does nothing without one. */
#pragma once

#include "export/conversion.h"

/* Before lowering: checks the settings, and fixes the batch for a runtime that cannot resize. */
tufa_status *target_prepare(conversion *c);

/* Respells ops that the target has only under another name. */
tufa_status *target_adapt(conversion *c);

/* Of the finished model: reports on it, or fails and names what must run there and cannot. */
tufa_status *target_judge(conversion *c);
