/* Custom ops: LiteRT's, MediaPipe's, and Flex ops, which are TensorFlow's own. */
#include "import/find_op.h"
#include "import/source.h"
#include "import/tflite/converters.h"
#include "import/tflite/custom_options.h"
#include "wire/flexbuffer.h"

static tufa_status *read_option(flex_value options, const attr_def *row, void *attrs) {
    flex_value value = flex_find(options, row->name);
    if (flex_is_null(value)) {
        REQUIRE(row->fallback, "option %s is missing", row->name);
        return NULL;
    }
    double number = flex_number(value);
    if (row->kind == ATTR_FLOAT)
        return attr_set(row, attrs, (attr_value){ATTR_FLOAT, &(float){(float)number}});
    if (row->kind == ATTR_BOOL)
        return attr_set(row, attrs, (attr_value){ATTR_BOOL, &(bool){number != 0}});
    REQUIRE(number >= INT32_MIN && number <= INT32_MAX, "option %s does not fit in int32",
            row->name);
    return attr_set(row, attrs, (attr_value){ATTR_INT, &(int64_t){(int64_t)number}});
}

/* The options are a map, whose keys are the op's attributes. */
static void convert_bundled(tflite_node *n, const op_def *def) {
    void *attrs = node_attrs(n, def, false, NULL);
    ir_value **in = node_all_in(n);
    flat_reader reader = flat_reader_over(n->op->custom_options);
    flex_value options = flex_root(&reader);
    for (int i = 0; i < def->attrs.count && !n->b->error; i++) {
        tufa_status *error = read_option(options, &def->attrs.rows[i], attrs);
        ir_check(n->b, flat_finish(&reader));
        ir_check(n->b, error);
    }
    ir_check(n->b, flat_finish(&reader));
    for (int i = 0; in && i < n->op->in.count; i++) {
        in[i] = node_dequantized(n, i);
        if (in[i] && in[i]->type.dtype == TUFA_I32) in[i] = tflite_scalar(n->b, in[i]);
    }
    node_give(n, ir_build(n->b, def, attrs, in, n->op->in.count));
}

static tufa_status *read_flex_attrs(const tflite_node *n, const op_def *def, void **out) {
    Tf__Node *proto;
    source_attrs attrs;
    TRY(custom_read_flex(n->op->custom_options, n->scratch, &proto));
    TRY(source_attrs_read(proto->attr, proto->n_attr, false, n->b->block->func->budget, n->scratch,
                          &attrs));
    return source_attrs_to_struct(attrs, &def->attrs, n->scratch, out);
}

static void convert_flex(tflite_node *n, const op_def *def) {
    void *attrs = NULL;
    ir_check(n->b, read_flex_attrs(n, def, &attrs));
    node_give(n, ir_build(n->b, def, attrs, node_all_in(n), n->op->in.count));
}

static const struct {
    const char *name;
    tflite_converter *convert;
} converters[] = {
    {"Convolution2DTransposeBias", tflite_transposed_conv_with_bias},
    {"MaxPoolingWithArgmax2D", tflite_pool_with_indices},
    {"MaxUnpooling2D", tflite_unpool},
};

void tflite_custom(tflite_node *n) {
    str name = str_of(n->op->custom_name);
    for (size_t i = 0; i < COUNT_OF(converters); i++) {
        if (!str_is(name, converters[i].name)) continue;
        converters[i].convert(n);
        return;
    }
    const char *flex_name = unsupported_flex_name(name.data);
    const op_def *def = NULL;
    if (flex_name) def = import_find_op(str_of(flex_name));
    else if (str_is(name, "TFLite_Detection_PostProcess")) def = &op_lite_detection;
    else if (str_find_word("AudioSpectrogram Mfcc", name) >= 0) def = op_find(name);
    /* A .tflite file has no library for an op to find its functions in. */
    if (!def || def->regions) n->declined = "";
    else if (flex_name) convert_flex(n, def);
    else convert_bundled(n, def);
}

void tflite_describe_custom(tflite_node *n, unsupported_attrs *attrs) {
    Tf__Node *proto;
    if (!unsupported_flex_name(n->op->custom_name)) attrs->options = n->op->custom_options;
    else if (ir_check(n->b, custom_read_flex(n->op->custom_options, n->scratch, &proto)))
        ir_check(n->b, custom_describe(proto, n->scratch, attrs));
}
