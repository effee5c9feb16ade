#include "export/quantize/accuracy.h"

#include "tensor/element.h"

static double best_of(const tensor *t, int64_t row, int64_t width) {
    int64_t first = row * width, best = 0;
    for (int64_t i = 1; i < width; i++)
        if (tensor_real(t, first + i) > tensor_real(t, first + best)) best = i;
    return width > 1 ? (double)best : tensor_real(t, first);
}

void accuracy_add(accuracy *a, const tensor *output, const tensor *labels) {
    const dtype_set numbers = DTYPES_REAL | DTYPE(BOOL);
    int64_t rows = labels->shape.dims[0];
    int64_t width = output->count / int_max(rows, 1),
            label_width = labels->count / int_max(rows, 1);
    a->is_unfit |= !dtype_in(output->dtype, numbers) || !dtype_in(labels->dtype, numbers) ||
                   !width || !label_width || width * rows != output->count ||
                   (label_width > 1 && width > 1 && label_width != width);
    bool is_chance = width == 1 && dtype_in(output->dtype, DTYPES_FLOAT);
    for (int64_t row = 0; row < rows && !a->is_unfit; row++) {
        double found = best_of(output, row, width), label = best_of(labels, row, label_width);
        a->is_unfit = label < 0 || ((width > 1 || is_chance) && label >= (double)int_max(width, 2));
        a->count++, a->right += (is_chance ? found > 0.5 : found) == label;
    }
}
