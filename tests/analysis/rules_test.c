/* A rule for an op that does not exist would only make models run whole, and go unnoticed. */
#include "analysis/facts.h"
#include "check.h"

TEST(rules_name_ops) {
    const rowwise_rule *tables[] = {rowwise_dense_rules, rowwise_shape_rules, rowwise_sparse_rules,
                                    rowwise_state_rules};
    int unknown = 0;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const rowwise_rule *rule = tables[i]; rule->ops; rule++)
            for (str rest = str_of(rule->ops), name; str_next(&rest, ' ', &name);) {
                const op_def *def = op_find(name);
                if (def && str_is(name, def->name)) continue;
                print_error("%.*s is %s\n", STR_ARGS(name), def ? def->name : "no op");
                unknown++;
            }
    assert_int_equal(unknown, 0);
}

RUN_TESTS(cmocka_unit_test(rules_name_ops))
