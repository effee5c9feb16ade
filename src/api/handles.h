/* What the opaque types of tufa.h hold. */
#pragma once

#include "base/list.h"
#include "export/settings.h"
#include "runtime/entry.h"

struct field;

struct tufa_options {
    mem_arena arena;
    model_options model;
    string_list constants;
    export_settings export;
};

struct tufa_model {
    mem_arena arena;
    model *model;
    tufa_signature *signatures;
    const char *default_signature; /* NULL unless the options name one */
    const char **constants; /* ends with NULL */
};

struct tufa_entry {
    mem_arena arena;
    entry *entry;
    tufa_signature signature;
    tufa_signature *records; /* each input's features, once they are asked for */
};

/* A signature in tufa.h's terms. It borrows the names. */
tufa_status *api_describe(const char *name, import_ports inputs, import_ports outputs,
                          mem_arena *arena, tufa_signature *out);

/* As tooling_input_fields, from the function that takes these inputs. It spoils the function. */
tufa_status *api_input_fields(import_ports inputs, ir_func *func, mem_arena *arena,
                              struct field **out);

/* Lets the parts of a parallel device share a new entry's rows, or says why they cannot. */
tufa_status *api_divide_rows(tufa_entry *handle);
