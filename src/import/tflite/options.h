/* The options of built-in ops. Every kind of options table is read into the one struct. */
#pragma once

#include "ir/attr.h"
#include "wire/flatbuffer.h"

enum { TFLITE_SAME, TFLITE_VALID };
enum { TFLITE_TANH_ACTIVATION = 4 }; /* the activations before it are those of ops/lite/quant.h */

typedef struct {
    const char *name; /* NULL for a field that changes nothing */
    size_t offset; /* in tflite_options */
    attr_kind kind;
    flat_type type; /* of a number in the file */
    int64_t fallback;
} tflite_option;

/* One table of the schema's union, with its fields in order. */
typedef struct {
    const char *ops; /* those that have it, separated by spaces */
    int tag, count;
    tflite_option fields[8];
} tflite_options_kind;

/* A field that means what an attribute of TensorFlow's means bears its name. */
typedef struct {
    const tflite_options_kind *kind; /* NULL if the op has none */
    bool is_newer; /* the table sets a field that tufa does not know */

    int64_t activation, padding, bias_type, result_type, count;
    int64_t stride_d, stride_h, stride_w, dilation_d, dilation_h, dilation_w, window_h, window_w;
    int64_t depth_multiplier, depth_radius, block_size, variant, rank;
    int64_t axis, batch_dims, seq_dim, batch_dim, num, num_split, num_bits, seed, seed2;
    int64_t begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask;
    int64_t subgraph, other_subgraph, table_id, key_type, value_type;
    float alpha, beta, bias, min, max, cell_clip, projection_clip;
    bool keep_dims, adj_x, adj_y, align_corners, half_pixel_centers, exclusive, reverse;
    bool narrow_range, validate_indices, approximate, end_is_offset, is_symmetric;
    bool asymmetric_inputs, by_shifts, time_major, merge_outputs;
    attr_ints new_shape, squeeze_dims;
    attr_floats boundaries;
    str container, shared_name;
} tflite_options;

/* `tag` says which table of the union this is. The second union's are counted from here. */
enum { TFLITE_SECOND_UNION = 256 };
tufa_status *tflite_read_options(int tag, flat_table table, mem_arena *arena, tflite_options *out);

/* The options of a built-in op that is to be written: false, zero or one for a dilation. */
tflite_options tflite_options_for(int code);

/* False if this kind of options has no such field. */
bool tflite_find_option(const tflite_options *options, const char *name, attr_value *out);

/* Copies of vectors, in the arena. A string gains a NUL byte. */
tufa_status *tflite_copy_ints(flat_vector v, mem_arena *arena, attr_ints *out);
tufa_status *tflite_copy_floats(flat_vector v, mem_arena *arena, attr_floats *out);
tufa_status *tflite_copy_string(str s, mem_arena *arena, str *out);

/* From the file's number for a type; TUFA_NO_DTYPE if it is unknown. int4 is held as int8. */
enum { TFLITE_INT4 = 17 };
tufa_dtype tflite_dtype(int64_t type);

/* The inverse; -1 if there is none. */
int tflite_type_of(tufa_dtype dtype);
