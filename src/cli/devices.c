#include "api/tooling.h"
#include "cli/command.h"

/* As the kernel lists them: "0-3,8". */
static void put_ranges(text *out, const cpu_set_t *cores) {
    const char *separator = "";
    for (int first = 0, end; first < CPU_SETSIZE; first = end + 1) {
        for (end = first; end < CPU_SETSIZE && CPU_ISSET(end, cores);) end++;
        if (end == first) continue;
        text_printf(out, "%s%d", separator, first);
        if (end - first > 1) text_printf(out, "-%d", end - 1);
        separator = ",";
    }
}

static void put_row(text *out, int index, const tooling_device_facts *d) {
    if (!index) text_add(out, "Device   Instruction set  Threads  Cores\n");
    text_printf(out, "CPU:%-5d%-17s%-9d", index, d->kernels, d->threads);
    put_ranges(out, &d->cores);
    text_add(out, "\n");
}

static void put_object(text *out, int index, const tooling_device_facts *d) {
    text_printf(out,
                "%s{\"name\": \"CPU:%d\", \"instruction_set\": \"%s\", \"threads\": %d, "
                "\"cores\": [",
                index ? ", " : "", index, d->kernels, d->threads);
    for (int core = 0, count = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &d->cores)) text_printf(out, "%s%d", count++ ? ", " : "", core);
    text_add(out, "]}");
}

static tufa_status *devices_execute(cli_args *args, text *out) {
    const bool as_json = flag_value(args, FLAG_JSON);
    tooling_device *whole;
    TRY(tooling_device_new(args->options, &whole));
    if (as_json) text_add(out, "{\"devices\": [");
    const tooling_device *d = tooling_device_part(whole, 0) ?: whole;
    for (int i = 0; d; d = tooling_device_part(whole, ++i)) {
        const tooling_device_facts facts = tooling_device_describe(d);
        (as_json ? put_object : put_row)(out, i, &facts);
    }
    if (as_json) text_add(out, "]}\n");
    tooling_device_free(whole);
    return NULL;
}

const cli_command command_devices = {
    .name = "devices",
    .summary = "List the devices that a model would run on, with their cores and instruction set.",
    .examples = "  tufa devices --json\n"
                "  tufa devices --devices 2\n",
    .flags = FLAG(THREADS) | FLAG(DEVICES) | FLAG(JSON) | FLAG(HELP),
    .operands = "",
    .execute = devices_execute,
};
