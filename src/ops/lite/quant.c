#include "ops/lite/quant.h"

#include <math.h>

lite_bounds lite_activation_bounds(int activation) {
    static const lite_bounds bounds[] = {
        [LITE_NO_ACTIVATION] = {-INFINITY, INFINITY},
        [LITE_RELU] = {0, INFINITY},
        [LITE_RELU_N1_TO_1] = {-1, 1},
        [LITE_RELU6] = {0, 6},
        [LITE_RELU_0_TO_1] = {0, 1},
    };
    return bounds[activation];
}

lite_range lite_dtype_range(tufa_dtype dtype) {
    if (dtype == TUFA_U8) return (lite_range){0, UINT8_MAX};
    if (dtype == TUFA_I8) return (lite_range){INT8_MIN, INT8_MAX};
    if (dtype == TUFA_I16) return (lite_range){INT16_MIN, INT16_MAX};
    return (lite_range){INT32_MIN, INT32_MAX};
}

lite_range lite_activation_range(int activation, tufa_dtype dtype, lite_quant quant) {
    lite_bounds bounds = lite_activation_bounds(activation);
    lite_range whole = lite_dtype_range(dtype);
    return (lite_range){
        lite_clamp(quant.zero_point + lite_round(bounds.low / quant.scale), whole),
        lite_clamp(quant.zero_point + lite_round(bounds.high / quant.scale), whole),
    };
}

bool lite_is_power_of_two(float scale, int *exponent) {
    float power = log2f(scale);
    *exponent = (int)int_clamp(lite_round(power), -256, 256);
    return fabsf(power - (float)*exponent) < 1e-3f;
}

tufa_status *lite_check_quant(const char *name, tufa_dtype dtype, lite_quant quant) {
    lite_range range = dtype == TUFA_I16 ? (lite_range){0, 0} : lite_dtype_range(dtype);
    REQUIRE(quant.scale > 0 && isfinite(quant.scale), "the scale of %s is not a positive number",
            name);
    REQUIRE(lite_clamp(quant.zero_point, range) == quant.zero_point,
            "%s is %s, and cannot have the zero point %" PRId64, name, dtype_name(dtype),
            quant.zero_point);
    return NULL;
}

tufa_status *lite_check_ends(const op_types *t, lite_quant input, lite_quant output) {
    TRY(lite_check_quant("the input", t->in[0].dtype, input));
    return lite_check_quant("the output", t->out[0].dtype, output);
}
