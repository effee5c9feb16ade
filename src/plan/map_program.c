#include "plan/map_program.h"

#include "ops/math/activation.h"
#include "ops/ops.h"

static const struct {
    int arity;
    float cycles;
} functions[] = {
#define MAP(id, arity, cycles, formula) {arity, cycles},
#include "kernels/maps.def"
#undef MAP
};

/* In the order of fused_row. */
static const map_function function_of_row[] = {
#define FUSED(op, function) MAP_##function,
#include "ops/control/fused.def"
#undef FUSED
};

bool map_takes(plan_chain chain) {
    for (int i = 0; i < chain.count; i++)
        if (!(chain.ops[i]->def->traits & OP_VIEW) && !fused_is_elementwise(chain.ops[i]))
            return false;
    return !chain.count || chain.ops[chain.count - 1]->out->type.dtype == TUFA_F32;
}

typedef struct {
    planner *planner;
    map_program *program;
    plan_chain chain;
    const ir_value *produced;
    int results[FUSED_MAX_OPS]; /* the operand number of each op's result */
    int reads_left[MAP_MAX_SLOTS];
} compiler;

static int add_input(map_program *program, map_input input) {
    program->inputs[program->input_count] = input;
    return program->input_count++;
}

/* Gives the operand number of the result. */
static int add_instruction(compiler *c, map_instruction instruction) {
    map_program *program = c->program;
    while (c->reads_left[instruction.slot]) instruction.slot++;
    program->slot_count = (int)int_max(program->slot_count, instruction.slot + 1);
    program->instructions[program->count++] = instruction;
    program->cycles += functions[instruction.function].cycles;
    return MAP_MAX_INPUTS + instruction.slot;
}

static void count_reads(compiler *c, int operand, int change) {
    if (operand >= MAP_MAX_INPUTS) c->reads_left[operand - MAP_MAX_INPUTS] += change;
}

static tufa_status *operand_number(compiler *c, const ir_op *op, int index, int *out) {
    const ir_value *value = op->in[index];
    *out = c->produced && value == c->produced ? 0 : -1;
    for (int i = 0; c->chain.ops[i] != op; i++)
        if (c->chain.ops[i] == value->op) *out = c->results[i];
    if (*out >= 0) return NULL;
    map_input input = {.value = value, .result = op->out};
    if (value->type.dtype != TUFA_F32) input.integer_size = (int)dtype_size(value->type.dtype);
    TRY(c->produced ? plan_read(c->planner, value, &input.ref)
                    : plan_read_view(c->planner, value, &input.ref, (int64_t[LIMIT_RANK]){0}));
    *out = add_input(c->program, input);
    if (!input.integer_size) return NULL;
    *out = add_instruction(c, (map_instruction){MAP_COPY, 1, {*out}, 0});
    count_reads(c, *out, 1);
    return NULL;
}

static tufa_status *compile_op(compiler *c, int position) {
    const ir_op *op = c->chain.ops[position];
    bool is_view = op->def->traits & OP_VIEW;
    map_instruction step = {.function = is_view ? MAP_COPY : function_of_row[fused_row(op)]};
    step.arity = functions[step.function].arity;
    for (int i = 0; i < step.arity && i < op->in_count; i++)
        TRY(operand_number(c, op, i, &step.in[i]));
    if (op->def == &op_leaky_relu) {
        float alpha = ((const leaky_relu_attrs *)op->attrs)->alpha;
        step.in[1] = add_input(c->program, (map_input){.scalar = alpha, .splat = true});
    }
    /* The last instruction writes the output, so only there is a copy ever needed. */
    const map_program *program = c->program;
    bool is_latest = program->count &&
                     step.in[0] == MAP_MAX_INPUTS + program->instructions[program->count - 1].slot;
    bool idle = step.function == MAP_COPY && (position < c->chain.count - 1 || is_latest);
    for (int i = 0; i < step.arity; i++) count_reads(c, step.in[i], -1);
    c->results[position] = idle ? step.in[0] : add_instruction(c, step);
    IR_EACH_USE(use, op->out) count_reads(c, c->results[position], 1);
    return NULL;
}

tufa_status *map_compile(planner *p, plan_chain chain, const ir_value *produced, map_program *out) {
    compiler c = {.planner = p, .program = out, .chain = chain, .produced = produced};
    *out = (map_program){0};
    TRY_NEW(out->inputs, p->arena, MAP_MAX_ARITY * chain.count + 1);
    TRY_NEW(out->instructions, p->arena, (MAP_MAX_ARITY + 1) * chain.count);
    if (produced) add_input(out, (map_input){.is_output = true});
    for (int i = 0; i < chain.count; i++) TRY(compile_op(&c, i));
    return NULL;
}
