/* The kernels of quantized models. They keep the promises of kernels.h, and their results are
 * exact: nothing saturates. Operands lose their zero points as they widen to 16 bits, except in a
 * product of quads, which multiplies bytes as they are and corrects its sums. */
#pragma once

#include "kernels/kernels.h"

typedef enum { INT_I8, INT_U8, INT_I16, INT_I32 } int_type;

static inline int64_t int_type_size(int_type type) {
    return type == INT_I32 ? 4 : type == INT_I16 ? 2 : 1;
}

/* Quantized numbers of 8 or 16 bits. A kernel may read further than it needs, as far as `count`. */
typedef struct {
    const void *data;
    int64_t count;
    int_type type;
    int32_t zero_point;
} int_array;

/* A result y is stored as clamp(y + zero_point, low, high). */
typedef struct {
    int_type type;
    int32_t zero_point, low, high;
} int_encoding;

/* mantissa / 2^31 * 2^shift, which rounds after the product and again after a shift to the right.
 * The mantissa is not negative, and adding half of 2^-shift to the product must not overflow. */
typedef struct {
    int32_t mantissa, shift;
} int_multiplier;

enum {
    INT_BLOCK_ROWS = 96, /* the most that one call sums at a time */
    INT_SAFE_DEPTH = 256, /* no sum of this many products of 16 and 8 bits overflows 32 */
    INT_SLACK = 256, /* bytes past its end that a kernel may touch, in a buffer that says so */
};

/* How a product's sums become its results. Each array has an item for each column, and may be read
 * for a panel's width past the last. */
typedef struct {
    enum {
        FINISH_FIXED, /* by an int_multiplier */
        FINISH_RECTIFIED, /* the same, for bytes where low >= zero_point and every shift is < 0 */
        FINISH_WIDE, /* the 64-bit sum times a mantissa, over 2^shift with ties rounded up */
        FINISH_REAL, /* to floats */
        FINISH_NONE, /* the sums themselves */
    } mode;
    const int32_t *start; /* what sums start from: the bias, unless the mode has its own */
    const int32_t *mantissas, *shifts;
    int_encoding encoding;
    const int64_t *wide_bias;
    const float *scales, *real_bias;
    float real_low, real_high;
} int_finish;

/* Where a block of results goes. */
typedef struct {
    const int_finish *finish;
    void *data;
    int64_t row, column, step; /* of the block's corner; elements between rows */
    const float *row_scales; /* for FINISH_REAL, from the block's first row */
    int64_t scale_step; /* 1, or 0 if the rows share a scale */
} int_results;

/* Filters are signed bytes, from int_pack. */
typedef struct {
    const int8_t *panels;
    int16_t zero_point;
    bool in_quads;
} int_filter;

/* Copies windows of a batch of images into consecutive rows, for a product. */
typedef struct {
    int_array images;
    kernel_axis y, x;
    int64_t channels, first_channel, depth; /* of a pixel; and those that are copied */
    int64_t first_pixel, pixels; /* of the output, counted through the batch */
    bool for_quads; /* the rows are then bytes, and otherwise of 16 bits */
    void *rows; /* with INT_SLACK */
} int_windows;

typedef struct {
    int64_t rows, columns, depth;
    const void *a; /* gathered. Up to three bytes past it are read, and count for nothing */
    const int_array *source; /* what it was gathered from */
    int_filter filter;
    int_results results;
} int_gemm_block;

/* A depthwise convolution copies each input row once, into vectors that group every pixel with
 * those under the next taps. A ring holds the rows that one output row needs. Each is split into
 * planes, so that consecutive output pixels read consecutive vectors whatever the stride. */
typedef struct {
    int64_t group, groups; /* 2 or 4 taps; and how many groups a row of the window has */
    int64_t rows, planes, plane_length;
    int64_t overhang; /* how many more vectors of a plane are read than there are pixels */
} int_ring;

typedef struct {
    int_array image;
    kernel_axis y, x;
    int64_t channels; /* of a pixel */
    int64_t first_row, end_row, first_pixel, pixels, columns; /* of the block */
    int_filter filter; /* from the block's first panel. Each row of the window is a matrix */
    int_results results; /* at pixel 0 of row 0, and the block's first channel */
    int_ring ring;
    void *room; /* aligned; int_depthwise_room for each column, rounded up to a panel */
} int_depthwise_block;

enum { INT_PIXEL_GRAIN = 4 }; /* a plane has room for the block's pixels rounded up to this */

static inline int64_t int_depthwise_room(const int_ring *ring, int64_t height) {
    return 4 * (ring->rows * ring->planes * ring->plane_length + height * ring->groups);
}

/* One output row of a transposed convolution, from the sums of products that each input pixel gave
 * for its patch: [y.window, x.window, channels]. The axes are the forward window's. */
typedef struct {
    kernel_axis y, x;
    int64_t channels, row;
    const int32_t *patches; /* with INT_SLACK */
    int_results results; /* at the row's first pixel */
} int_patch_row;

/* Where a row or column of a resized image lies between two of the input. */
typedef struct {
    int64_t before, after;
    float weight; /* of `after`; for signed bytes, a whole number of 1024ths */
} int_blend;

/* One output row. Unsigned bytes are mixed in float, and signed ones exactly. */
typedef struct {
    int_array image;
    int64_t channels, input_width, width;
    int_blend down;
    const int_blend *across;
    void *out;
} int_resize_row;

typedef enum { POOL_MAX, POOL_AVERAGE, POOL_SCALED_SUM } int_pool_function;

/* Some channels of one output row. An average's sum stays below 2^23, and a scaled sum's window is
 * its whole image. */
typedef struct {
    int_pool_function function;
    int_array image;
    kernel_axis y, x;
    int64_t channels, row, first_channel, end_channel;
    int_multiplier multiplier; /* of POOL_SCALED_SUM */
    int_encoding encoding;
    void *out; /* pixel 0 of the row */
} int_pool_row;

/* Element i is at i / (inner * repeats) * inner + i % inner. */
typedef struct {
    int_array array;
    int64_t inner, repeats;
} int_operand;

typedef enum {
    BINARY_ADD,
    BINARY_SUB,
    BINARY_SQUARED_DIFFERENCE,
    BINARY_MUL,
    BINARY_PRELU
} int_binary_function;

/* The operands of the first three functions take the gain and their own multipliers. */
typedef struct {
    int_binary_function function;
    int_operand x, y;
    int gain_bits;
    int_multiplier for_x, for_y, for_result;
    int_encoding encoding;
    void *out;
} int_binary;

/* Encodes x / scale or x * scale + offset, rounded with ties away from zero and NaN as the lowest.
 * The encoding has 8 or 16 bits. */
typedef struct {
    bool divides;
    float scale, offset;
    int_encoding encoding;
} int_quantizer;

typedef struct {
    int32_t value, term; /* the second is what it adds to its row's sum */
} int_exponential;

enum { INT_SOFTMAX_RUN = 512 };

/* Each result is an exponential times its row's share, whose shift is negative. */
typedef struct {
    int_array in;
    int64_t length;
    const int_exponential *exponentials; /* from 255 below a row's largest byte, up to it */
    int_multiplier (*share)(int64_t sum, int_type type);
    int_encoding encoding;
    int32_t *room; /* for a row and INT_SOFTMAX_RUN more, with INT_SLACK */
    void *out;
} int_softmax;

/* One row of an integer LSTM's step. A gate is the saturated sum of its two parts, in Q3. */
typedef struct {
    int64_t units;
    bool has_input_gate; /* before the forget, candidate and output gates */
    int cell_bits; /* integer bits of the cell */
    int32_t clip;
    int_multiplier to_hidden;
    int_encoding hidden_encoding;
    const int16_t *from_input, *old_cell;
    const int32_t *from_state;
    int8_t *hidden;
    int16_t *cell;
} int_lstm_row;

typedef struct integer_kernels {
    int panel_width; /* columns */
    /* Whether these kernels can multiply quads of bytes here, which is faster than pairs. */
    bool (*has_quads)(void);
    void (*gather)(const int_windows *windows);
    void (*gemm)(const int_gemm_block *block);
    /* The same from panels one column wide: for products with too few columns to fill a vector, and
     * no FINISH_WIDE. */
    void (*dot)(const int_gemm_block *block);
    void (*sum_patches)(const int_patch_row *row);
    void (*resize)(const int_resize_row *row);
    void (*depthwise)(const int_depthwise_block *block);
    void (*pool)(const int_pool_row *row);
    void (*softmax)(const int_softmax *s, int64_t first_row, int64_t end_row);
    void (*lstm)(const int_lstm_row *row);
    /* These three do elements `first` to `end` of whole arrays. */
    void (*binary)(const int_binary *b, int64_t first, int64_t end);
    void (*quantize)(const int_quantizer *q, const float *in, void *out, int64_t first,
                     int64_t end);
    void (*dequantize)(const int_array *in, float scale, float *out, int64_t first, int64_t end);
    /* Widens [*low, *high], which holds zero, to hold every number too. */
    void (*extend_range)(const float *in, int64_t count, float *low, float *high);
    void (*look_up)(const uint8_t *table, const uint8_t *in, uint8_t *out, int64_t count);
} integer_kernels;
