/* LiteRT prepares a model on the shapes that its file gives, even for a program that will resize
 * the inputs. Many models cannot take a picture of one pixel, so those get a larger one. */
#include "export/conversion.h"

static const int64_t sizes[] = {1, 8, 32, 64, 128, 256, 1024, 16384};

static int open_sides(const tensor_shape *shape) {
    int count = 0;
    for (int i = 1; i < shape->rank; i++) count += !dim_is_known(shape->dims[i]);
    return count;
}

/* LiteRT's convolutions and pools also refuse an empty picture. */
static bool is_sound(const ir_block *block) {
    IR_EACH_OP(op, block) {
        if (op->faulty) return false;
        for (int i = 0; i < op->out_count; i++)
            if (op->out[i].type.shape.rank > 2 && shape_count(&op->out[i].type.shape) == 0)
                return false;
    }
    return true;
}

static tufa_status *try_size(conversion *c, const export_signature *s, int64_t size, bool *works) {
    program_spec spec = s->spec;
    import_port *ports;
    TRY_ALLOC(ports = arena_copy(&c->arena, spec.ends.inputs.items,
                                 (size_t)spec.ends.inputs.count * sizeof *ports));
    spec.ends.inputs.items = ports;
    for (int i = 0; i < s->inputs.count; i++) ports[i].shape = export_closed(ports[i].shape, size);
    ir_func *func = NULL;
    tufa_status *error = export_infer(c, &spec, &func);
    *works = !error && is_sound(func->body);
    ir_func_free(func);
    return status_unless_harmless(error);
}

static tufa_status *size_signature(conversion *c, const export_signature *s, export_subgraph *g) {
    enum { LONGEST_SIDE = 256 };
    int most = 0;
    LIST_EACH(t, &g->in) most = (int)int_max(most, open_sides(&(*t)->shape));
    bool works = !most;
    for (size_t i = 0; i < COUNT_OF(sizes) && !works && (most < 2 || sizes[i] <= LONGEST_SIDE);
         i++) {
        TRY(try_size(c, s, sizes[i], &works));
        LIST_EACH(t, &g->in) (*t)->open_size = works ? sizes[i] : 0;
    }
    return NULL;
}

tufa_status *export_size_open_inputs(conversion *c) {
    for (size_t i = 0; i < c->signatures.count; i++)
        TRY(size_signature(c, &c->signatures.items[i], c->model->subgraphs.items[i]));
    return NULL;
}
