/* Lists of ops and kernels, and what a generator of bindings does with them. */
#include "graphs.h"

static void show_buffer(const char *label, TF_Buffer *buffer) {
    if (buffer) show_bytes(buffer->data, buffer->length);
    show_status(label, s);
    TF_DeleteBuffer(buffer);
}

static void api_defs(TF_Buffer *ops) {
    static const char *const texts[] = {
        "op { graph_op_name: 'NoSuchOp' summary: 'Passed over.' }",
        "op { graph_op_name: 'Sum' visibility: HIDDEN endpoint { name: 'Total' deprecated: true }\n"
        "  in_arg { name: 'reduction_indices' rename_to: 'axis' description: 'Of `input`.' }\n"
        "  in_arg { name: 'input' rename_to: 'the_input' }\n"
        "  out_arg { name: 'output' description: <<END\n"
        "Without `reduction_indices`: \"all\" of `reduction_indices`,\n\n  or \\none.\nEND }\n"
        "  attr { name: 'keep_dims' rename_to: 'keeps' default_value { b: true } }\n"
        "  arg_order: ['reduction_indices', 'input'] summary: '`Sum` sums.' description: 'Middle' "
        "}",
        "op { graph_op_name: 'Sum' description_prefix: '`keep_dims`' description_suffix: 'End' }",
        "op { graph_op_name: 'Add' in_arg { name: 'z' } }",
        "op { graph_op_name: 'Add' attr { name: 'z' } }",
        "op { graph_op_name: 'Add' arg_order: ['x', 'x'] }",
        "op { graph_op_name: 'Add' arg_order: 'x' }",
        "op { graph_op_name: ",
    };
    TF_ApiDefMap *map = TF_NewApiDefMap(ops, s);
    for (int i = 0; i < COUNT(texts); i++) {
        TF_ApiDefMapPut(map, texts[i], strlen(texts[i]), s);
        show_status("put", s);
    }
    show_buffer(" Sum", TF_ApiDefMapGet(map, "Sum", 3, s));
    show_buffer(" Conv2D", TF_ApiDefMapGet(map, "Conv2DBackpropInput", 6, s));
    show_buffer(" nothing", TF_ApiDefMapGet(map, "NoSuchOp", 8, s));
    TF_ApiDefMapPut(map, texts[0], strlen(texts[0]), s);
    show_status("put too late", s);
    TF_DeleteApiDefMap(map);
    TF_DeleteApiDefMap(TF_NewApiDefMap(&(TF_Buffer){"\x0a\x09", 2, NULL}, s));
    show_status("corrupt list", s);
}

int main(void) {
    s = TF_NewStatus();
    TF_Buffer *lists[] = {TF_GetAllOpList(), TF_GetAllRegisteredKernels(s),
                          TF_GetRegisteredKernelsForOp("Relu", s)};
    api_defs(lists[0]);
    const char *files[] = {"ops.pb", "kernels.pb", "relu.pb"};
    for (int i = 0; i < COUNT(lists); i++)
        write_buffer(files[i], lists[i]), TF_DeleteBuffer(lists[i]);
    show_buffer(" no kernels", TF_GetRegisteredKernelsForOp("NoSuchOp", s));
    TF_DeleteLibraryHandle(TF_LoadLibrary("./absent.so", s));
    show_status("no library", s);
    TF_DeleteStatus(s);
    return 0;
}
