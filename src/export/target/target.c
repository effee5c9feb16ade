#include "export/target/target.h"

#include "export/target/support.h"

static tufa_status *fix_batch(conversion *c, import_port *port) {
    tensor_shape *shape = &port->shape;
    bool is_open = shape->rank > 0 && !dim_is_known(shape->dims[0]);
    tensor_shape given = *shape;
    if (is_open) shape->dims[0] = 1;
    REQUIRE(shape_is_static(shape),
            "--target micro needs fixed shapes, and input \"%s\" has %s; give --shape", port->key,
            SHAPE_TEXT(&given));
    if (is_open)
        text_say(c->report, "Input %s is fixed at a batch of 1; --shape gives another\n",
                 port->key);
    return NULL;
}

tufa_status *target_prepare(conversion *c) {
    const export_settings *s = c->settings;
    REQUIRE(s->target == TARGET_GPU || !(s->on_gpu.count + s->on_cpu.count),
            "--on-gpu and --on-cpu need --target gpu");
    if (s->target != TARGET_MICRO) return NULL;
    REQUIRE(!s->is_sparse, "--target micro cannot read the weights that --sparse writes");
    REQUIRE(c->signatures.count == 1, "--target micro runs only one signature");
    import_ports inputs = c->signatures.items->inputs;
    for (int i = 0; i < inputs.count; i++) TRY(fix_batch(c, (import_port *)&inputs.items[i]));
    return NULL;
}

tufa_status *target_judge(conversion *c) {
    if (c->settings->target == TARGET_GPU) return gpu_partition(c);
    return c->settings->target == TARGET_MICRO ? micro_judge(c) : NULL;
}
