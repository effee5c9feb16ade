/* No damage to a model's file may do worse than give an error. */
#include "import/import.h"
#include "ir/verify.h"
#include "scratch_folder.h"
#include "wire/text_format.h"

/* It holds a loop, a conditional, a reference and a function. */
static const char good[] =
    "saved_model_schema_version: 1 meta_graphs { meta_info_def { tags: 'serve' } graph_def {\n"
    "node { name: 'a' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT32 } } }\n"
    "node { name: 'b' op: 'Const' input: '^e' attr { key: 'value' value {\n"
    "    tensor { dtype: DT_INT32 tensor_shape { dim { size: 1 } } int_val: 9 } } } }\n"
    "node { name: 'c' op: 'Enter' input: 'a' attr { key: 'frame_name' value { s: 'w\\001' } } }\n"
    "node { name: 'd' op: 'NextIteration' input: 'm' }\n"
    "node { name: 'e' op: 'Merge' input: ['c', 'd'] }\n"
    "node { name: 'f' op: 'Less' input: ['e', 'b'] }\n"
    "node { name: 'g' op: 'LoopCond' input: 'f' }\n"
    "node { name: 'h' op: 'Switch' input: ['e', 'g'] }\n"
    "node { name: 'i' op: 'Exit' input: 'h' }\n"
    "node { name: 'j' op: 'Less' input: ['h:1', 'b'] }\n"
    "node { name: 'k' op: 'Switch' input: ['h:1', 'j'] }\n"
    "node { name: 'l' op: 'F' input: 'k:1' }\n"
    "node { name: 'm' op: 'Merge' input: ['k', 'l'] }\n"
    "node { name: 'n' op: 'VariableV2' attr { key: 'dtype' value { type: DT_INT32 } }\n"
    "    attr { key: 'shape' value { shape {} } } }\n"
    "node { name: 'o' op: 'Assign' input: ['n', 'i'] }\n"
    "library { function { signature { name: 'F' input_arg { name: 'p' type: DT_INT32 }\n"
    "    output_arg { name: 'r' } } node_def { name: 'q' op: 'AddV2' input: ['p', 'p'] }\n"
    "    ret { key: 'r' value: 'q:z:0' } } } }\n"
    "signature_def { key: 's' value { inputs { key: 'x' value { name: 'a:0' dtype: DT_INT32 } }\n"
    "    outputs { key: 'y' value { name: 'o:0' dtype: DT_INT32 } } } } }";

static tufa_status *import_all(scratch_folder *folder, str contents) {
    import_model *model;
    TRY(import_open(scratch_write(folder, "saved_model.pb", contents), &(import_options){0}, NULL,
                    &model));
    tufa_status *error = NULL;
    for (int i = 0; i < model->signature_count && !error; i++) {
        ir_func *func;
        error = import_to_ir(model, &model->signatures[i], &func);
        if (!error) assert_ok(ir_verify(func));
        ir_func_free(func);
    }
    import_free(model);
    return error;
}

static text binary_of(const char *source) {
    text binary = {0};
    assert_ok(wire_from_text(&tf__saved_model__descriptor, str_of(source), &binary));
    return binary;
}

TEST(a_file_cut_at_any_byte_is_refused) {
    scratch_folder folder = scratch_new();
    text binary = binary_of(good);
    str forms[] = {str_of(good), text_str(&binary)};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_ok(import_all(&folder, forms[i]));
        for (size_t size = 0; size < forms[i].size; size++)
            assert_fails(import_all(&folder, (str){forms[i].data, size}), "saved_model.pb");
    }
    text_free(&binary);
    scratch_free(&folder);
}

/* With one-letter names, a small change of a byte often rewires the graph. */
TEST(a_changed_byte_gives_an_error_or_sound_ir) {
    static const char changes[] = {1, 2, 7, 12, -128};
    scratch_folder folder = scratch_new();
    text binary = binary_of(good);
    for (size_t at = 0; at < binary.size; at++) {
        for (size_t i = 0; i < COUNT_OF(changes); i++) {
            binary.data[at] ^= changes[i];
            tufa_status *error = import_all(&folder, text_str(&binary));
            if (tufa_status_code(error) == TUFA_INTERNAL) FAIL("%s", tufa_status_message(error));
            tufa_status_free(error);
            binary.data[at] ^= changes[i];
        }
    }
    text_free(&binary);
    scratch_free(&folder);
}

TEST(deep_nesting_is_refused) {
    text source = {0}, binary = {0};
    for (int i = 0; i < 10000; i++) text_add(&source, "a {");
    assert_fails(wire_from_text(&tf__graph__descriptor, text_str(&source), &binary),
                 "less nesting");
    text_free(&source);
    text_free(&binary);

    /* Field 2 of an attribute, 10 of its value and 2 of that call lead back to an attribute. */
    enum { LEVELS = 3000, HEADER = 3 };
    uint8_t nested[LEVELS * HEADER];
    for (size_t i = 0; i < LEVELS; i++) {
        size_t size = (LEVELS - 1 - i) * HEADER;
        nested[i * HEADER] = (i % 3 == 1 ? 10 : 2) << 3 | WIRE_NESTED;
        nested[i * HEADER + 1] = (uint8_t)(size | 0x80);
        nested[i * HEADER + 2] = (uint8_t)(size >> 7);
    }
    mem_arena arena = {0};
    Tf__Attr *attr;
    wire_message message = wire_over(&tf__attr__descriptor, (str){(char *)nested, sizeof nested});
    assert_fails(wire_decode(message, &arena, &attr), "nested deeper than 100");
    arena_free(&arena);
}

RUN_TESTS(cmocka_unit_test(a_file_cut_at_any_byte_is_refused),
          cmocka_unit_test(a_changed_byte_gives_an_error_or_sound_ir),
          cmocka_unit_test(deep_nesting_is_refused))
