/* Tuned loops over plain pointers. Each is written once, in vector/, and built for every
 * instruction set. None allocates, fails or touches memory outside its operands, and an element's
 * value never depends on how the work was divided into calls. */
#pragma once

#include "base/status.h"

/* What a producer does to each result before it leaves the registers:
 * clamp(x * scale + shift + residual, low, high). NaN passes through. */
typedef struct {
    const float *scale, *shift; /* one for each column, or NULL */
    const float *residual; /* laid out as the output, or NULL */
    float low, high;
} kernel_finish;

enum {
    GEMM_LINE = 16, /* floats in a cache line */
    GEMM_LONGEST_SUM = 8192, /* a deeper product is summed in parts, and is not gathered */
};

/* A block of a matrix product. Row i of the left matrix is `tap_count` runs of `depth` floats, at
 * a[i] + taps[t], which makes a convolution a product with no im2col. */
typedef struct {
    int64_t rows, columns;
    const float *const *a;
    const int64_t *taps;
    int64_t tap_count, depth;
    const float *gathered; /* the same rows from gather_rows, or NULL */
    const float *w; /* panels, from gemm_pack */
    float *c;
    int64_t c_step;
    kernel_finish finish;
    /* Whether a few rows stay in L1 while the panels pass, which suits small weights, or a panel
     * while the rows do. */
    bool rows_first;
    bool is_far; /* the output is unlikely to be in this core's cache */
    bool backward; /* with a row or two, the last panels go first */
} gemm_block;

typedef struct {
    int64_t input, output, window, stride, dilation, pad_before;
} kernel_axis;

/* The same part of some output rows, for a window that slides over one channels-last image. */
typedef struct {
    kernel_axis y, x;
    int64_t channels, first_row, end_row, first_pixel, end_pixel;
    int64_t image_step, filter_step, out_step; /* between pixels */
    const float *image;
    const float *filter; /* [y.window, x.window, channels]; pools have none */
    float *out; /* pixel 0 of row 0, like finish.residual */
    kernel_finish finish;
    bool is_far; /* the image is unlikely to be in this core's cache */
} window_rows;

typedef struct {
    const void *data; /* floats */
    int64_t step; /* between rows */
    bool splat; /* one value for the whole row */
} map_operand;

enum { MAP_MAX_ARITY = 3 };

/* An elementwise function over a block. `out` may be an operand. */
typedef struct {
    int64_t rows, columns;
    map_operand in[MAP_MAX_ARITY];
    float *out;
    int64_t out_step;
} map_block;

typedef enum {
#define MAP(id, arity, cycles, formula) MAP_##id,
#include "kernels/maps.def"
#undef MAP
    MAP_COUNT
} map_function;

typedef enum { REDUCE_SUM, REDUCE_MAX, REDUCE_MIN } reduce_function;

/* out[j] is the reduction of in[i * step + j] over i below `length`, which is not 0, divided by
 * `divisor`. With a step of 1 it is that of the run at in[j * length]. */
typedef struct {
    reduce_function function;
    int64_t length, step, columns;
    const float *in;
    float *out;
    float divisor;
} reduce_block;

typedef struct winograd_block winograd_block; /* in winograd.h */
typedef struct winograd_panel winograd_panel;

/* Each row, less its mean if centred, over the root of its mean square plus epsilon. */
typedef struct {
    int64_t rows, length;
    const float *in;
    float *out;
    int64_t out_step;
    float epsilon;
    bool centred;
    kernel_finish finish;
} normalize_block;

/* Where two runs start, and the share of the upper one. */
typedef struct {
    int64_t lower, upper;
    float share;
} blend_pair;

typedef struct kernel_set {
    const char *name;
    int lanes, panel_width; /* columns */
    const struct kernel_set *narrower; /* with half the lanes and the same rounding; or NULL */
    void (*gemm)(const gemm_block *block);
    /* Copies the left matrix in the order that `gemm` reads it, with each row rounded up to whole
     * lines. Several taps must each be whole lines. */
    void (*gather_rows)(const gemm_block *block, float *to);
    /* Like `gemm`, from panels one column wide: for products with too few columns to fill a vector.
     */
    void (*dot)(const gemm_block *block);
    /* The same from the groups of sparse.h, starting at a window. */
    void (*sparse_gemm)(const gemm_block *block);
    void (*winograd_patches)(const winograd_block *block);
    /* Gives a bit for each tile that cannot be trusted: it met a NaN or an infinity, or some of its
     * pixels dwarf others. */
    uint64_t (*winograd_panel)(const winograd_block *block, const winograd_panel *panel);
    void (*depthwise)(const window_rows *rows);
    void (*max_pool)(const window_rows *rows);
    void (*average_pool)(const window_rows *rows);
    /* The adjoint of a window: each pixel of the image holds a patch [y.window, x.window,
     * channels], and each of the output sums the patches that cover it. The axes are the forward
     * window's. */
    void (*sum_patches)(const window_rows *rows);
    void (*map)(map_function function, const map_block *block);
    /* Unsigned bytes, or signed integers of four bytes, to floats. */
    void (*widen)(const void *in, size_t element_size, int64_t count, float *out);
    /* `out` may be `in`. */
    void (*softmax)(const float *in, float *out, int64_t rows, int64_t length, bool logarithm);
    void (*normalize)(const normalize_block *block);
    /* Writes a run of `length` for each pair. */
    void (*blend)(const float *in, const blend_pair *pairs, int64_t count, int64_t length,
                  float *out);
    void (*reduce)(const reduce_block *block);
    /* Does nothing but FMAs, and returns the number of float operations. */
    int64_t (*peak)(int64_t rounds);
    const struct integer_kernels *integer; /* see integer.h */
} kernel_set;

/* The sets that this processor can run, best first; NULL past the last. */
const kernel_set *kernels_at(size_t index);

/* The set or its narrower one, for a kernel whose vectors run along so many columns. */
const kernel_set *kernels_fitting(const kernel_set *set, int64_t columns);

/* One of those by name, or the best if `name` is NULL. */
tufa_status *kernels_select(const char *name, const kernel_set **out);
