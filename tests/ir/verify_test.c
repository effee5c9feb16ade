/* Each test breaks a sound function in one way. */
#include "ir/verify.h"

#include "check.h"
#include "ir/parse.h"
#include "ops/ops.h"

typedef struct {
    ir_func *func;
    ir_op *neg, *exp, *branch;
} sample;

static sample make_sample(void) {
    static const char source[] = "func @f(%x: f32[2], %p: bool[]) {\n"
                                 "  %a = Neg %x\n"
                                 "  %b = Exp %a\n"
                                 "  %c = If %p, %b (%t: f32[2]) {\n"
                                 "    %wrong = Reshape %t, [3]\n"
                                 "    return %wrong\n"
                                 "  } (%e: f32[2]) {\n"
                                 "    return %e\n"
                                 "  }\n"
                                 "  return %c\n"
                                 "}";
    ir_func *func;
    assert_ok(ir_parse(str_of(source), op_find, &func));
    assert_ok(ir_verify(func));
    ir_op *first = func->body->first;
    return (sample){func, first, first->next, first->next->next};
}

#define BROKEN(name, damage, message)             \
    TEST(name) {                                  \
        sample s = make_sample();                 \
        damage;                                   \
        assert_fails(ir_verify(s.func), message); \
        ir_func_free(s.func);                     \
    }

BROKEN(use_before_definition, ir_move(s.exp, s.func->body, s.neg), "defined after its use")
BROKEN(erased_definition, ir_erase(s.neg), "not defined in this block")
BROKEN(stale_use_list, s.exp->in[0] = s.neg->in[0], "use list is broken")
BROKEN(region_sees_outside, ir_set_operand(s.branch->regions[1]->last, 0, s.neg->out),
       "used outside its block")
BROKEN(no_return, ir_erase(s.func->body->last), "does not end with a Return")
BROKEN(wrong_arity, s.exp->def = &op_mul, "wrong number of inputs")
BROKEN(wrong_operand_dtype, ir_set_operand(s.exp, 0, s.branch->in[0]), "x is bool")
BROKEN(wrong_result_dtype, s.neg->out->type.dtype = TUFA_F64, "should be float32")
BROKEN(fault_that_is_sure_to_run, s.branch->def = &op_call_function, "cannot reshape [2] to [3]")

RUN_TESTS(cmocka_unit_test(use_before_definition), cmocka_unit_test(erased_definition),
          cmocka_unit_test(stale_use_list), cmocka_unit_test(region_sees_outside),
          cmocka_unit_test(no_return), cmocka_unit_test(wrong_arity),
          cmocka_unit_test(wrong_operand_dtype), cmocka_unit_test(wrong_result_dtype),
          cmocka_unit_test(fault_that_is_sure_to_run))
