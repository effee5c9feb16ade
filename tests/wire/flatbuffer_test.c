#include "wire/flatbuffer.h"

#include "check.h"

/* One table, whose list of fields is long and empty. */
TEST(a_long_list_of_fields_is_not_searched_without_end) {
    enum { FIELDS = 100 };
    const struct {
        uint32_t root;
        uint16_t vtable[2 + FIELDS];
        int32_t table;
    } buffer = {4 + sizeof buffer.vtable, {sizeof buffer.vtable, 4}, sizeof buffer.vtable};
    flat_reader r = flat_reader_over((str){(const char *)&buffer, sizeof buffer});
    assert_false(flat_has_from(flat_root(&r), 0));
    assert_ok(flat_finish(&r));
    for (int i = 0; i < FIELDS; i++) flat_has_from(flat_root(&r), 0);
    assert_fails(flat_finish(&r), "shared far more");
}

RUN_TESTS(cmocka_unit_test(a_long_list_of_fields_is_not_searched_without_end))
