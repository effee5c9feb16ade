/* Devices for our own programs, and entries on a parallel one. */
#include "api/handles.h"
#include "api/tooling.h"
#include "runtime/device.h"

tufa_status *tooling_device_new(const tufa_options *options, tooling_device **out) {
    return device_new(options->model.threads, options->model.devices, NULL, out);
}

void tooling_device_free(tooling_device *d) { object_release(d); }

void tooling_device_trim(tooling_device *d) { device_drop_spare_arenas(d); }

tooling_device *tooling_device_part(const tooling_device *d, int index) {
    return index >= 0 && index < d->part_count ? d->parts[index] : NULL;
}

tooling_device_facts tooling_device_describe(const tooling_device *d) {
    return (tooling_device_facts){d->target.kernels->name, d->target.threads, d->cores};
}

tufa_status *tooling_use_device(tufa_options *options, tooling_device *d) {
    TRY(arena_hold(&options->arena, d));
    options->model.device = d;
    return NULL;
}

/* An input has rows if it may be fed with any first dimension. */
static tufa_status *find_rows(import_ports ports, batching_input *out) {
    bool has_rows = false;
    for (int i = 0; i < ports.count; i++) {
        const import_port *port = &ports.items[i];
        const tensor_shape accepted = import_accepted_shape(port);
        REQUIRE(port->shape.rank != RANK_UNKNOWN, "input \"%s\" has no declared rank", port->key);
        out[i] = (batching_input){
            port->shape, port->shape.rank > 0 &&
                             (accepted.rank == RANK_UNKNOWN || !dim_is_known(accepted.dims[0]))};
        if (out[i].has_rows) out[i].shape.dims[0] = DIM_UNKNOWN;
        has_rows |= out[i].has_rows;
    }
    REQUIRE(has_rows, "no input has an open first dimension");
    return NULL;
}

static tufa_status *analyse(tufa_entry *handle) {
    entry *e = handle->entry;
    batching_input *inputs;
    batching_verdict verdict;
    TRY_NEW(inputs, &e->arena, e->inputs.count);
    TRY(find_rows(e->inputs, inputs));
    TRY(tooling_analyse_rows(handle, inputs, &e->arena, &verdict));
    REQUIRE(!verdict.obstacle, "%s", verdict.obstacle);
    e->rows = (parallel_rows){inputs, verdict.is_shared, e->inputs.count, e->outputs.count};
    return NULL;
}

tufa_status *api_divide_rows(tufa_entry *handle) {
    const int parts = handle->entry->model->device->part_count;
    if (parts) TRY(analyse(handle), "%d devices can share only rows that are independent", parts);
    return NULL;
}
