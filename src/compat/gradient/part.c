#include "compat/gradient/part.h"

#include "compat/session/session.h"
#include "import/import.h"
#include "ops/ops.h"

static session_ends fetching(output_list outputs) {
    return (session_ends){.fetches = outputs.items, .fetch_count = (int)outputs.count};
}

static bool is_control_edge(const void *context, TF_Output output) {
    (void)context;
    return output.index == CONTROL_EDGE;
}

tufa_status *part_check_reached(output_list sources, output_list outputs, mem_arena *arena) {
    session_ends ends = fetching(outputs);
    session_walk walk = {.is_known = is_control_edge};
    TRY(session_reach(&ends, arena, &walk));
    LIST_EACH(source, &sources) {
        bool is_reached = false;
        LIST_EACH(op, &walk.reached) is_reached |= *op == source->oper;
        REQUIRE(is_reached,
                "Cannot compute the partial derivative for node '%s' as it's unreachable from the "
                "output node(s).",
                source->oper->def->name);
    }
    return NULL;
}

/* ---- Where to cut ---- */

/* Of each operation, by its position. */
typedef struct {
    bool varies;
    int depth; /* how many of TF1's branches and loops its outputs lie in */
} facts;

static op_role role_of(const TF_Operation *op) { return op->node->op->role; }

/* A loop's own Merge and Switch stay at the depth that its Enter gave. */
static int depth_change(const TF_Operation *op) {
    bool is_of_loop = false;
    for (int i = 0; i < op->input_count; i++) {
        op_role from = role_of(op->inputs[i].oper);
        is_of_loop |= from == (role_of(op) == ROLE_MERGE ? ROLE_NEXT_ITERATION : ROLE_LOOP_COND);
    }
    switch (role_of(op)) {
    case ROLE_ENTER: return 1;
    case ROLE_EXIT: return -1;
    case ROLE_SWITCH: return is_of_loop ? 0 : 1;
    case ROLE_MERGE: return is_of_loop ? 0 : -1;
    default: return 0;
    }
}

static void find_depths(const TF_Graph *graph, facts *all) {
    LIST_EACH(each, &graph->operations) {
        const TF_Operation *op = *each;
        int64_t depth = 0;
        for (int i = 0; i < op->input_count; i++)
            depth = int_max(depth, all[op->inputs[i].oper->position].depth);
        LIST_EACH(from, &op->control_inputs) depth = int_max(depth, all[(*from)->position].depth);
        all[op->position].depth = (int)int_max(depth + depth_change(op), 0);
    }
}

static tufa_status *find_varying(output_list sources, mem_arena *arena, facts *all) {
    output_list pending = {0};
    LIST_EACH(source, &sources) TRY(LIST_PUSH(arena, &pending, *source));
    while (pending.count) {
        const operation_output *output = output_at(pending.items[--pending.count]);
        LIST_EACH(use, &output->consumers) {
            if (all[use->oper->position].varies) continue;
            all[use->oper->position].varies = true;
            for (int i = 0; i < use->oper->output_count; i++)
                TRY(LIST_PUSH(arena, &pending, (TF_Output){use->oper, i}));
        }
    }
    return NULL;
}

/* These say more from within the part: an axis or a shape, a variable's declaration, and that the
 * predicates of a branch's Switch nodes are one. */
static bool is_telling(TF_Output output) {
    const op_def *def = output.oper->node->op->def;
    tufa_dtype dtype = output_dtype(output);
    return (def == &op_const && dtype_in(dtype, DTYPES_INDEX)) || def == &op_var_handle ||
           (dtype == TUFA_BOOL && !strcmp(output.oper->def->op, "Identity"));
}

static bool is_input(const void *context, TF_Output output) {
    facts of = ((const facts *)context)[output.oper->position];
    return !of.depth && (output.index == CONTROL_EDGE || !(of.varies || is_telling(output)));
}

tufa_status *part_between(const TF_Graph *graph, output_list sources, output_list results,
                          mem_arena *arena, graph_part *out) {
    facts *all;
    TRY_NEW(all, arena, graph->operations.count);
    find_depths(graph, all);
    TRY(find_varying(sources, arena, all));
    session_ends ends = fetching(results);
    session_walk walk = {.is_known = is_input, .context = all};
    TRY(session_reach(&ends, arena, &walk));
    *out = (graph_part){.inputs = walk.known};
    LIST_EACH(op, &walk.reached) {
        int count = role_of(*op) == ROLE_MERGE ? 1 : (*op)->output_count;
        for (int i = 0; i < count && !all[(*op)->position].depth; i++)
            TRY(LIST_PUSH(arena, &out->inner, (TF_Output){*op, i}));
    }
    return NULL;
}

/* ---- Importing ---- */

/* A feed is not held to its placeholder's dimensions, so the gradient may rely only on ranks. */
static tufa_status *input_port(TF_Output input, mem_arena *arena, import_port *port) {
    TRY(output_name(input, arena, &port->tensor));
    port->key = port->tensor;
    port->dtype = input.index == CONTROL_EDGE ? TUFA_BOOL : output_dtype(input);
    port->shape = input.index == CONTROL_EDGE ? SHAPE_SCALAR : output_at(input)->type.shape;
    bool is_fixed = !input.oper->input_count && !input.oper->declared;
    for (int i = 0; i < port->shape.rank; i++)
        if (!is_fixed || port->shape.dims[i] < 0) port->shape.dims[i] = DIM_UNKNOWN;
    return NULL;
}

tufa_status *part_import(TF_Graph *graph, const graph_part *part, output_list results,
                         mem_arena *scratch, ir_func **out) {
    import_port *inputs, *outputs;
    TRY(graph_infer(graph, SIZE_MAX));
    TRY_NEW(inputs, scratch, part->inputs.count);
    TRY_NEW(outputs, scratch, results.count);
    for (size_t i = 0; i < part->inputs.count; i++)
        TRY(input_port(part->inputs.items[i], scratch, &inputs[i]));
    for (size_t i = 0; i < results.count; i++)
        TRY(output_name(results.items[i], scratch, &outputs[i].tensor));
    import_entry ends = {.name = "gradient",
                         .inputs = {inputs, (int)part->inputs.count},
                         .outputs = {outputs, (int)results.count},
                         .is_for_gradient = true};
    import_model *source;
    TRY(import_of_graph(graph->source, &source));
    tufa_status *error = import_to_ir(source, &ends, out);
    import_free(source);
    return error;
}
