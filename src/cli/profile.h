/* The forms in which `tufa bench` gives a profile. */
#pragma once

#include "api/tooling.h"

/* A table of the steps, and one of the kernels. */
tufa_status *profile_as_text(const tooling_profile *profile, mem_arena *arena, text *out);

/* The same, as further members of a JSON object. */
tufa_status *profile_as_json(const tooling_profile *profile, mem_arena *arena, text *out);

/* The events, in the Trace Event Format that Perfetto opens. */
tufa_status *profile_write_trace(const tooling_profile *profile, const char *path);
