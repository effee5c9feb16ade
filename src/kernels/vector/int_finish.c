/* Turns sums into results. */
#include "kernels/vector/int_entries.h"

void VEC_NAME(int_encode)(const int32_t *values, int64_t count, const int_encoding *encoding,
                          void *out, int64_t at) {
    const int_encoding e = *encoding;
    if (int_type_size(e.type) == 1) {
        for (int64_t i = 0; i < count; i += VEC_BYTES) {
            vec_i32 four[4];
            VEC_FOR(j, 4) four[j] = vec_load_ints(values + i + j * VEC_LANES);
            vec_u8 bytes = vec_encode_bytes(four, e);
            if (count - i >= VEC_BYTES) memcpy((char *)out + at + i, &bytes, VEC_BYTES);
            else memcpy((char *)out + at + i, &bytes, (size_t)(count - i));
        }
        return;
    }
    int64_t i = 0;
    for (; e.type == INT_I16 && i + VEC_LANES <= count; i += VEC_LANES) {
        typedef int16_t half_vector __attribute__((vector_size(VEC_BYTES / 2)));
        vec_i32 y = vec_max_ints(vec_load_ints(values + i), vec_splat_int(e.low - e.zero_point));
        y = vec_min_ints(y, vec_splat_int(e.high - e.zero_point)) + e.zero_point;
        half_vector shorts = __builtin_convertvector(y, half_vector);
        memcpy((int16_t *)out + at + i, &shorts, sizeof shorts);
    }
    for (; i < count; i++) {
        int64_t y = int_clamp((int64_t)values[i] + e.zero_point, e.low, e.high);
        if (e.type == INT_I16) ((int16_t *)out)[at + i] = (int16_t)y;
        else ((int32_t *)out)[at + i] = (int32_t)y;
    }
}

ALWAYS_INLINE vec_multiplier multiplier_at(const int_finish *f, int64_t column) {
    return vec_multiplier_of(vec_load_ints(f->mantissas + column),
                             vec_load_ints(f->shifts + column));
}

typedef uint8_t vec_half __attribute__((vector_size(VEC_BYTES / 2), aligned(1), may_alias));
typedef uint8_t vec_quarter __attribute__((vector_size(VEC_BYTES / 4), aligned(1), may_alias));

/* GCC takes these parts straight from a register, where memcpy would go through the stack. */
typedef union {
    vec_u8 all;
    vec_half halves[2];
    vec_quarter quarters[4];
} vec_parts;

/* Fewer bytes than it has, as two runs that overlap. A call of memcpy would spill every register.
 */
ALWAYS_INLINE void store_bytes(char *to, vec_half v, int64_t count) {
    const char *from = (const char *)&v;
    VEC_FOR(i, 5) {
        const int run = 16 >> i;
        if (run >= (int)sizeof v || count < run) continue;
        memcpy(to, from, (size_t)run);
        memcpy(to + count - run, from + count - run, (size_t)run);
        return;
    }
}

/* Four vectors at a time: two rows of a panel, or four of half of one. */
ALWAYS_INLINE void to_bytes(const int_panel_sums *s, const int_results *to, bool rectified,
                            int vectors, bool is_whole) {
    const int_encoding encoding = to->finish->encoding;
    const int64_t rows = s->rows, step = to->step;
    const int height = 4 / vectors;
    char *out = (char *)to->data + to->row * step + to->column;
    vec_multiplier m[2];
    VEC_FOR(j, vectors) m[j] = multiplier_at(to->finish, to->column + j * VEC_LANES);
    for (int64_t row = 0; row < rows; row += height) {
        vec_i32 four[4];
        VEC_FOR(i, 4) {
            vec_i32 sum = s->sums[row + i / vectors][i % vectors];
            four[i] = (rectified ? vec_scale_rectified : vec_scale)(sum, &m[i % vectors]);
        }
        const vec_parts bytes = {vec_encode_bytes(four, encoding)};
        VEC_FOR(i, height) {
            if (i && row + i >= rows) break;
            char *line = out + (row + i) * step;
            if (is_whole && vectors == 2) *(vec_half *)line = bytes.halves[i];
            else if (is_whole) *(vec_quarter *)line = bytes.quarters[i];
            else store_bytes(line, bytes.halves[i], s->columns);
        }
    }
}

ALWAYS_INLINE void to_bytes_by_width(const int_panel_sums *s, const int_results *to,
                                     bool rectified) {
    if (s->columns == INT_PANEL) to_bytes(s, to, rectified, 2, true);
    else if (s->columns == VEC_LANES) to_bytes(s, to, rectified, 1, true);
    else to_bytes(s, to, rectified, 2, false);
}

static void to_wider_integers(const int_panel_sums *s, const int_results *to) {
    vec_multiplier m[2];
    VEC_FOR(j, 2) m[j] = multiplier_at(to->finish, to->column + j * VEC_LANES);
    for (int64_t row = 0; row < s->rows; row++) {
        int32_t y[VEC_BYTES] = {0};
        VEC_FOR(j, 2) vec_store_ints(y + j * VEC_LANES, vec_scale(s->sums[row][j], &m[j]));
        VEC_NAME(int_encode)
        (y, s->columns, &to->finish->encoding, to->data, (to->row + row) * to->step + to->column);
    }
}

static void from_wide_sums(const int_panel_sums *s, const int_results *to) {
    const int_finish *f = to->finish;
    for (int64_t row = 0; row < s->rows; row++) {
        int32_t y[VEC_BYTES] = {0};
        for (int64_t j = 0, c = to->column; j < s->columns; j++, c++) {
            uint64_t sum =
                (uint64_t)f->wide_bias[c] + (uint64_t)(s->sums[row][j / VEC_LANES][j % VEC_LANES] +
                                                       (s->carried ? s->carried[row][j] : 0));
            uint64_t product = sum * (uint64_t)f->mantissas[c] + (UINT64_C(1) << f->shifts[c] >> 1);
            y[j] = (int32_t)int_clamp((int64_t)product >> f->shifts[c], INT32_MIN, INT32_MAX);
        }
        VEC_NAME(int_encode)
        (y, s->columns, &f->encoding, to->data, (to->row + row) * to->step + to->column);
    }
}

static void to_reals(const int_panel_sums *s, const int_results *to) {
    const int_finish f = *to->finish;
    for (int64_t j = 0; j < s->columns; j += VEC_LANES) {
        const int64_t column = to->column + j;
        const vec_f32 scale = vec_load(f.scales + column), bias = vec_load(f.real_bias + column);
        const int lanes = vec_lanes_for(s->columns - j);
        float *out = (float *)to->data + to->row * to->step + column;
        for (int64_t row = 0; row < s->rows; row++) {
            vec_f32 sum = __builtin_convertvector(s->sums[row][j / VEC_LANES], vec_f32);
            vec_f32 y = sum * (to->row_scales[row * to->scale_step] * scale) + bias;
            vec_store_some(out + row * to->step, vec_clamp(y, f.real_low, f.real_high), lanes);
        }
    }
}

static void as_they_are(const int_panel_sums *s, const int_results *to) {
    int32_t *out = (int32_t *)to->data + to->row * to->step + to->column;
    for (int64_t row = 0; row < s->rows; row++, out += to->step)
        if (s->columns == INT_PANEL) memcpy(out, s->sums[row], sizeof s->sums[row]);
        else memcpy(out, s->sums[row], (size_t)s->columns * sizeof *out);
}

void VEC_NAME(int_finish)(const int_panel_sums *s, const int_results *to) {
    const int_finish *f = to->finish;
    if (f->mode == FINISH_RECTIFIED) to_bytes_by_width(s, to, true);
    else if (f->mode == FINISH_REAL) to_reals(s, to);
    else if (f->mode == FINISH_NONE) as_they_are(s, to);
    else if (f->mode == FINISH_WIDE) from_wide_sums(s, to);
    else if (int_type_size(f->encoding.type) == 1) to_bytes_by_width(s, to, false);
    else to_wider_integers(s, to);
}
