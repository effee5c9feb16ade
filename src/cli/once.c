#include "cli/once.h"

#include "cli/show.h"
#include "command/command.h"
#include "data/view.h"

/* numpy pads strings with NUL bytes, and so cannot tell them from a string's own. */
static tufa_status *warn_of_final_nul(const tufa_tensor *array, mem_arena *arena) {
    tensor t;
    TRY(view_as_tensor(array, &t));
    for (int64_t i = 0; t.dtype == TUFA_STRING && i < t.count; i++) {
        if (!str_ends_with(((const str *)t.data)[i], (str){"", 1})) continue;
        const char *warning = arena_printf(
            arena, "warning: numpy drops the NUL bytes that end strings of \"%s\"", array->name);
        TRY_ALLOC(warning);
        command_tell("%s", warning);
        break;
    }
    return NULL;
}

static tufa_status *deliver(const tufa_result *result, const char *path, mem_arena *arena,
                            text *out) {
    array_list outputs = {0};
    for (const tufa_tensor *output; (output = tufa_result_output(result, outputs.count));) {
        TRY(LIST_PUSH(arena, &outputs, *output));
        TRY(path ? warn_of_final_nul(output, arena) : show_array(out, output));
    }
    return path ? arrays_write(path, &outputs) : NULL;
}

tufa_status *once_run(cli_args *args, tufa_entry *entry, const array_list *inputs, const char *path,
                      text *out) {
    if (path) TRY(arrays_check_writable(path, tufa_entry_signature(entry)->output_count));
    tufa_result *result;
    TRY(tufa_run(entry, inputs->items, inputs->count, &result));
    tufa_status *error = deliver(result, path, &args->arena, out);
    tufa_result_free(result);
    return error;
}
