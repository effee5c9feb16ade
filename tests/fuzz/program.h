/* Ops that parse a string, on their reference kernels. */
#pragma once

#include "ir/ir.h"

typedef struct {
    const char *ops; /* as IR text. They read %a and %b, which are strings, and give nothing */
    ir_func *func; /* from the first run on */
} program;

/* It may read the files of fuzz_write. */
tufa_status *program_run(program *p, str a, str b);
