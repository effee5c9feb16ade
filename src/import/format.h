/* What a file format provides to import.h. Each has a row in the table in import.c. */
#pragma once

#include "base/file.h"
#include "import/near.h"

enum { IMPORT_HEAD_SIZE = 16 << 10 };

typedef struct {
    file *file; /* borrowed */
    const char *tags; /* NULL for the default */
    import_keeper *keeper;
    mem_budget *budget;
} import_request;

typedef struct import_format {
    const char *name;
    /* Sees up to IMPORT_HEAD_SIZE bytes from the start of a file, and at least one. */
    bool (*recognise)(str head);
    /* Fills in the model, whose arena must own or hold whatever `graph` needs. */
    tufa_status *(*open)(const import_request *request, import_model *model);

    /* As the functions of these names in import.h. */
    tufa_status *(*find_tensor)(const import_model *model, const char *name, mem_arena *arena,
                                import_port *out);
    tufa_status *(*unfed)(const import_model *model, const import_entry *entry, mem_arena *arena,
                          import_ports *out);
    /* The function's body has a parameter for each input; this adds the ops and the Return. */
    tufa_status *(*build)(const import_model *model, const import_entry *entry, ir_func *func);
    /* As import_find_variables; NULL for a format with no checkpoint. */
    tufa_status *(*variables)(const import_model *model, const import_entry *entry,
                              mem_arena *arena, import_variables *out);
    /* What `graph` takes outside the model's arena and budget; NULL for nothing. */
    size_t (*graph_bytes)(const import_model *model);
    /* As import_offer_tensors. */
    void (*offer_tensors)(const import_model *model, suggestion *s);
} import_format;

/* Puts ports in order of key. */
void import_sort_ports(import_port *ports, size_t count);
