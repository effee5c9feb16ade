/* The ops and kernels that there are. Each op that has a signature runs on the CPU. */
#include "base/file.h"
#include "compat/graph/graph.h"
#include "wire/encode.h"

static tufa_status *write_op_list(mem_arena *scratch, TF_Buffer *out) {
    Tf__OpList *list;
    TRY(signature_list(scratch, &list));
    return buffer_fill_message(out, &list->base);
}

TF_Buffer *TF_GetAllOpList(void) {
    TF_Buffer *buffer = TF_NewBuffer();
    if (buffer) compat_report(NULL, WITH_SCRATCH(write_op_list(scratch, buffer)));
    return buffer;
}

static tufa_status *write_kernels(const char *only, mem_arena *scratch, TF_Buffer *out) {
    Tf__OpList *list;
    TRY_ALLOC(out);
    TRY(signature_list(scratch, &list));
    text encoded = {0};
    for (size_t i = 0; i < list->n_op; i++) {
        Tf__Kernel kernel = TF__KERNEL__INIT;
        kernel.op = list->op[i]->name, kernel.device_type = "CPU";
        if (!only || !strcmp(only, kernel.op))
            wire_put_child(&encoded, &tf__kernel_list__descriptor, "kernel", &kernel.base);
    }
    return compat_buffer_take(out, &encoded);
}

TF_Buffer *TF_GetRegisteredKernelsForOp(const char *name, TF_Status *status) {
    TF_Buffer *buffer = TF_NewBuffer();
    if (compat_report(status, WITH_SCRATCH(write_kernels(name, scratch, buffer)))) return buffer;
    TF_DeleteBuffer(buffer);
    return NULL;
}

TF_Buffer *TF_GetAllRegisteredKernels(TF_Status *status) {
    return TF_GetRegisteredKernelsForOp(NULL, status);
}

/* ---- Libraries of custom ops are built on TensorFlow's C++ classes, so none can be loaded. ----
 */

TF_Library *TF_LoadLibrary(const char *path, TF_Status *status) {
    compat_report(status,
                  file_kind_of(path) == FILE_ABSENT
                      ? status_new(TUFA_NOT_FOUND, "%s: there is no such file", path)
                      : status_unimplemented("%s: tufa cannot load TensorFlow's custom ops", path));
    return NULL;
}

TF_Buffer TF_GetOpList(TF_Library *library) {
    (void)library;
    return (TF_Buffer){0};
}

void TF_DeleteLibraryHandle(TF_Library *library) { (void)library; }
