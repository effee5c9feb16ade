/* Every pass. Each lives in the file of its name. */
#pragma once

#include "ops/ops.h"
#include "passes/pass.h"

#define PASS(name) extern const pass_def pass_##name;
#include "passes/passes.def"
#undef PASS
