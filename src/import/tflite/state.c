/* Subgraphs, variables and tables. */
#include "import/tflite/converters.h"
#include "import/tflite/lower.h"
#include "ops/state/variable.h"

static void build_with_regions(tflite_node *n, const op_def *def, ir_block *const *regions,
                               int count) {
    ir_value **in = node_all_in(n);
    if (in && def == &op_if) in[0] = tflite_scalar(n->b, in[0]);
    node_give(n, ir_build_with_regions(n->b, def, NULL, in, n->op->in.count, regions, count));
}

void tflite_if(tflite_node *n) {
    ir_block *then_branch = tflite_lower_region(n, n->options->subgraph, false);
    ir_block *else_branch = tflite_lower_region(n, n->options->other_subgraph, false);
    build_with_regions(n, &op_if, (ir_block *[]){then_branch, else_branch}, 2);
}

void tflite_while(tflite_node *n) {
    ir_block *condition = tflite_lower_region(n, n->options->subgraph, true);
    ir_block *body = tflite_lower_region(n, n->options->other_subgraph, false);
    build_with_regions(n, &op_while, (ir_block *[]){condition, body}, 2);
}

void tflite_call(tflite_node *n) {
    ir_block *body = tflite_lower_region(n, n->options->subgraph, false);
    build_with_regions(n, &op_call_function, &body, 1);
}

/* The setup entry has run it. */
void tflite_call_once(tflite_node *n) { (void)n; }

void tflite_variable(tflite_node *n) {
    const tflite_options *o = n->options;
    const tflite_tensor *assigned = map_get(&n->graph->variables, o->shared_name);
    str container = node_text(n, arena_printf(n->scratch, "variables/%s", o->container.data));
    variable_attrs attrs = {container, o->shared_name, assigned ? assigned->dtype : TUFA_F32,
                            SHAPE_UNKNOWN};
    node_give(n, ir_build(n->b, &op_var_handle, &attrs, NULL, 0));
}

void tflite_table(tflite_node *n) {
    const tflite_options *o = n->options;
    str name = node_text(n, arena_printf(n->scratch, "table %" PRId64, o->table_id));
    void *attrs = node_attrs(n, &op_hash_table, false,
                             ATTRS(ATTR("shared_name", str, name),
                                   ATTR("key_dtype", tufa_dtype, tflite_dtype(o->key_type)),
                                   ATTR("value_dtype", tufa_dtype, tflite_dtype(o->value_type))));
    node_give(n, ir_build(n->b, &op_hash_table, attrs, NULL, 0));
}

void tflite_table_size(tflite_node *n) {
    n->out[0] = EMIT(n, pack, EMIT(n, lookup_table_size, node_in(n, 0)));
}
