#include "api/handles.h"
#include "api/tooling.h"
#include "base/suggest.h"
#include "ir/print.h"

static tufa_status *after_pass(void *context, const char *pass, const ir_func *func) {
    const tooling_ir_watcher *watcher = context;
    if (strcmp(watcher->pass, "all") && strcmp(watcher->pass, pass)) return NULL;
    text printed = {0};
    ir_print(func, IR_PRINT_TYPES | IR_PRINT_ORIGINS, &printed);
    tufa_status *error = text_status(&printed);
    if (!error) watcher->receive(watcher->context, pass, text_str(&printed));
    text_free(&printed);
    return error;
}

tufa_status *tooling_watch_ir(tufa_options *options, const tooling_ir_watcher *watcher) {
    text names = {0};
    text_add(&names, "all import gradient");
    for (size_t i = 0; pass_at(i); i++) text_printf(&names, " %s", pass_at(i)->name);
    tufa_status *error = text_status(&names);
    if (!error && (error = suggest_choose(text_cstr(&names), watcher->pass, &(int){0})))
        error = status_wrap(error, "there is no pass \"%s\"", watcher->pass);
    text_free(&names);
    if (!error) options->model.observer = (pass_observer){after_pass, (void *)watcher};
    return error;
}
