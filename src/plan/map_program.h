/* A chain of elementwise ops as a short program, run over pieces small enough to stay in L1. */
#pragma once

#include "ops/control/fused.h"
#include "plan/planner.h"

/* Elementwise ops and views, in order. The last one's result is the chain's. */
typedef struct {
    const ir_op *const *ops;
    int count;
} plan_chain;

typedef struct {
    plan_ref ref; /* 0 for `scalar`, or for what the output holds */
    float scalar;
    int64_t step;
    bool splat, is_output;
    int integer_size; /* of an element; 0 for floats */
    /* While planning: the operand, and the result that it broadcasts to. */
    const ir_value *value, *result;
} map_input;

enum {
    MAP_MAX_INPUTS = MAP_MAX_ARITY * FUSED_MAX_OPS + 1,
    /* A result waits in a slot, and so does an input that has been made floats. */
    MAP_MAX_SLOTS = FUSED_MAX_OPS + MAP_MAX_ARITY,
};

/* An operand is an input, or from MAP_MAX_INPUTS on a slot. An instruction whose operand is an
 * input of integers only widens it. */
typedef struct {
    map_function function;
    int arity, in[MAP_MAX_ARITY], slot;
} map_instruction;

typedef struct {
    map_input *inputs;
    map_instruction *instructions;
    int input_count, count, slot_count;
    double cycles; /* for each element */
} map_program;

/* True if every op of the chain has a vector kernel. */
bool map_takes(plan_chain chain);

/* Leaves the inputs' steps to the caller. If `produced` is not NULL it is input 0, and stands for
 * what the output already holds, and the other inputs are row-major; else they may be strided. */
tufa_status *map_compile(planner *p, plan_chain chain, const ir_value *produced, map_program *out);

typedef struct {
    int64_t row, rows, column, columns;
} map_area;

/* `offsets` moves each input, and may be NULL. `out` is row 0, column 0. */
void map_run(const map_program *program, const plan_frame *frame, map_area area,
             const int64_t *offsets, float *out, int64_t out_step);
