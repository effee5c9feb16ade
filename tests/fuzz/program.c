#include "fuzz/program.h"

#include "fuzz/fuzz.h"
#include "ir/parse.h"
#include "ir/verify.h"
#include "ops/interpret.h"
#include "ops/ops.h"

tufa_status *program_run(program *p, str a, str b) {
    mem_arena arena = {0};
    if (!p->func) {
        const char *source =
            arena_printf(&arena, "func @f(%%a: string[], %%b: string[]) {\n%s\nreturn\n}", p->ops);
        fuzz_must(ir_parse(str_of(source), op_find, &p->func));
        fuzz_must(ir_verify(p->func));
    }
    resource_table resources = RESOURCE_TABLE_EMPTY;
    op_env env = {.resources = &resources,
                  .step = RESOURCE_TABLE_EMPTY,
                  .budget = fuzz_budget(&arena),
                  .folder = fuzz_folder()};
    tensor args[] = {tensor_borrow(TUFA_STRING, SHAPE_SCALAR, &a),
                     tensor_borrow(TUFA_STRING, SHAPE_SCALAR, &b)};
    tufa_status *error = op_run_block(&env, p->func->body, args, NULL);
    resource_table_free(&env.step);
    resource_table_free(&resources);
    arena_free(&arena);
    return error;
}
