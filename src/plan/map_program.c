#include "plan/map_program.h"

#include "ops/math/activation.h"
#include "ops/ops.h"

enum { PIECE = 512 }; /* floats in each instruction's result */

typedef struct {
    const op_def *def;
    map_function function;
    float cycles; /* for each element */
} map_row;

static const map_row rows[] = {
    {&op_add, MAP_ADD, 0.25F},
    {&op_sub, MAP_SUB, 0.25F},
    {&op_mul, MAP_MUL, 0.25F},
    {&op_real_div, MAP_DIV, 0.5F},
    {&op_div, MAP_DIV, 0.5F},
    {&op_maximum, MAP_MAXIMUM, 0.25F},
    {&op_minimum, MAP_MINIMUM, 0.25F},
    {&op_squared_difference, MAP_SQUARED_DIFFERENCE, 0.25F},
    {&op_leaky_relu, MAP_LEAKY_RELU, 0.25F},
    {&op_neg, MAP_NEG, 0.25F},
    {&op_abs, MAP_ABS, 0.25F},
    {&op_square, MAP_SQUARE, 0.25F},
    {&op_sqrt, MAP_SQRT, 0.75F},
    {&op_rsqrt, MAP_RSQRT, 1},
    {&op_reciprocal, MAP_RECIPROCAL, 0.5F},
    {&op_relu, MAP_RELU, 0.25F},
    {&op_relu6, MAP_RELU6, 0.25F},
    {&op_elu, MAP_ELU, 1.25F},
    {&op_selu, MAP_SELU, 1.25F},
    {&op_exp, MAP_EXP, 1},
    {&op_log, MAP_LOG, 1.5F},
    {&op_tanh, MAP_TANH, 1.5F},
    {&op_sigmoid, MAP_SIGMOID, 1.25F},
    {&op_erf, MAP_ERF, 3},
    {&op_erfc, MAP_ERFC, 2.5F},
};

static const map_row *row_of(const ir_op *op) {
    if (!fused_is_elementwise(op)) return NULL;
    for (const map_row *row = rows; row < rows + COUNT_OF(rows); row++)
        if (row->def == op->def) return row;
    return NULL;
}

bool map_takes(plan_chain chain) {
    for (int i = 0; i < chain.count; i++)
        if (!(chain.ops[i]->def->traits & OP_VIEW) && !row_of(chain.ops[i])) return false;
    return true;
}

typedef struct {
    planner *planner;
    map_program *program;
    plan_chain chain;
    const ir_value *produced;
    int results[FUSED_MAX_OPS]; /* the operand number of each op's result */
} compiler;

static int add_input(map_program *program, map_input input) {
    program->inputs[program->input_count] = input;
    return program->input_count++;
}

static tufa_status *operand_number(compiler *c, const ir_op *op, int index, int *out) {
    const ir_value *value = op->in[index];
    *out = c->produced && value == c->produced ? 0 : -1;
    for (int i = 0; c->chain.ops[i] != op; i++)
        if (c->chain.ops[i] == value->op) *out = c->results[i];
    if (*out >= 0) return NULL;
    map_input input = {.value = value, .result = op->out};
    TRY(plan_read(c->planner, value, &input.ref));
    *out = add_input(c->program, input);
    return NULL;
}

static tufa_status *compile_op(compiler *c, int position) {
    const ir_op *op = c->chain.ops[position];
    map_program *program = c->program;
    int a, b;
    TRY(operand_number(c, op, 0, &a));
    c->results[position] = b = a;
    const map_row *row = row_of(op);
    if (!row) return NULL; /* a view */
    if (op->def == &op_leaky_relu) {
        float alpha = ((const leaky_relu_attrs *)op->attrs)->alpha;
        b = add_input(program, (map_input){.scalar = alpha, .splat = true});
    } else if (op->in_count == 2) TRY(operand_number(c, op, 1, &b));
    c->results[position] = MAP_MAX_INPUTS + program->count;
    program->instructions[program->count++] = (map_instruction){row->function, a, b};
    program->cycles += row->cycles;
    return NULL;
}

tufa_status *map_compile(planner *p, plan_chain chain, const ir_value *produced, map_program *out) {
    compiler c = {.planner = p, .program = out, .chain = chain, .produced = produced};
    *out = (map_program){0};
    TRY_NEW(out->inputs, p->arena, 2 * chain.count + 1);
    TRY_NEW(out->instructions, p->arena, chain.count);
    if (produced) add_input(out, (map_input){0});
    for (int i = 0; i < chain.count; i++) TRY(compile_op(&c, i));
    return NULL;
}

static void run_piece(const map_program *program, const plan_frame *frame, map_area piece,
                      const int64_t *offsets, float *out, int64_t out_step) {
    _Alignas(MEM_ALIGNMENT) float room[FUSED_MAX_OPS][PIECE];
    map_operand values[MAP_MAX_INPUTS + FUSED_MAX_OPS];
    for (int i = 0; i < program->input_count; i++) {
        const map_input *input = &program->inputs[i];
        const float *data = input->ref ? frame->memory[input->ref] : &input->scalar;
        data += piece.row * input->step + (input->splat ? 0 : piece.column);
        values[i] = (map_operand){data + (offsets ? offsets[i] : 0), input->step, input->splat};
    }
    for (int i = 0; i < program->count; i++) {
        const map_instruction *step = &program->instructions[i];
        map_block block = {piece.rows,      piece.columns, values[step->a],
                           values[step->b], room[i],       piece.columns};
        if (i == program->count - 1) {
            block.out = out + piece.row * out_step + piece.column;
            block.out_step = out_step;
        }
        frame->kernels->map(step->function, &block);
        values[MAP_MAX_INPUTS + i] = (map_operand){room[i], piece.columns, false};
    }
}

void map_run(const map_program *program, const plan_frame *frame, map_area area,
             const int64_t *offsets, float *out, int64_t out_step) {
    /* One instruction keeps nothing, so it takes the area whole. */
    int64_t width = program->count == 1 ? area.columns : int_min(area.columns, PIECE);
    int64_t height = program->count == 1 ? area.rows : PIECE / width;
    for (int64_t i = 0; i < area.rows; i += height)
        for (int64_t j = 0; j < area.columns; j += width) {
            map_area piece = {area.row + i, int_min(height, area.rows - i), area.column + j,
                              int_min(width, area.columns - j)};
            run_piece(program, frame, piece, offsets, out, out_step);
        }
}
