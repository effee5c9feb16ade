/* Elementwise functions: one loop, instantiated for each row of maps.def. It works on several
 * vectors at once, along a row or down a column, since one alone would wait on its own results. */
#include "kernels/vector/entries.h"
#include "kernels/vector/vec_math.h"

enum { VECTORS = 4, STRIP = VECTORS * VEC_LANES };

ALWAYS_INLINE vec_f32 apply(map_function function, vec_f32 x, vec_f32 y, vec_f32 z) {
    switch (function) {
#define MAP(id, arity, cycles, formula) \
    case MAP_##id:                      \
        return formula;
#include "kernels/maps.def"
#undef MAP
    default: __builtin_unreachable();
    }
}

/* The first `width` columns of a row, in whole strips. A splat operand is read from one strip
 * again and again, so one loop serves every mix of operands. */
ALWAYS_INLINE void map_along(map_function function, int arity, const map_block *m, int64_t row,
                             int64_t width) {
    vec_f32 repeated[MAP_MAX_ARITY][VECTORS];
    const float *in[MAP_MAX_ARITY] = {m->in[0].data};
    int64_t advance[MAP_MAX_ARITY];
    VEC_FOR(k, arity) {
        in[k] = (const float *)m->in[k].data + row * m->in[k].step;
        advance[k] = m->in[k].splat ? 0 : STRIP;
        if (!m->in[k].splat) continue;
        VEC_FOR(i, VECTORS) repeated[k][i] = vec_splat(*in[k]);
        in[k] = (const float *)repeated[k];
    }
    for (float *out = m->out + row * m->out_step, *end = out + width; out < end; out += STRIP) {
        vec_f32 results[VECTORS];
        VEC_FOR(i, VECTORS)
            results[i] = apply(function, vec_load(in[0] + i * VEC_LANES),
                               vec_load(in[arity > 1] + i * VEC_LANES),
                               vec_load(in[arity - 1] + i * VEC_LANES));
        VEC_FOR(i, VECTORS) vec_store(out + i * VEC_LANES, results[i]);
        VEC_FOR(k, arity) in[k] += advance[k];
    }
}

/* One vector from each of `rows` rows, which must be a constant. */
ALWAYS_INLINE void map_down(map_function function, int arity, const map_block *m, int64_t row,
                            int rows, int64_t column, int lanes) {
    vec_f32 x[MAP_MAX_ARITY][VECTORS];
    VEC_FOR(k, arity) {
        const float *in = (const float *)m->in[k].data + row * m->in[k].step;
        if (m->in[k].splat)
            VEC_FOR(i, rows) x[k][i] = vec_splat(in[i * m->in[k].step]);
        else
            VEC_FOR(i, rows) x[k][i] = vec_load_some(in + i * m->in[k].step + column, lanes);
    }
    VEC_FOR(i, rows) x[0][i] = apply(function, x[0][i], x[arity > 1][i], x[arity - 1][i]);
    VEC_FOR(i, rows) vec_store_some(m->out + (row + i) * m->out_step + column, x[0][i], lanes);
}

ALWAYS_INLINE void map(map_function function, int arity, const map_block *shared) {
    const map_block copy = *shared, *m = &copy; /* which the stores cannot alias */
    const int64_t columns = m->columns, width = columns - columns % STRIP;
    for (int64_t row = 0; row < m->rows && width; row++) map_along(function, arity, m, row, width);
    for (int64_t column = width; column < columns; column += VEC_LANES) {
        const int lanes = vec_lanes_for(columns - column);
        int64_t row = 0;
        for (; row + VECTORS <= m->rows && lanes == VEC_LANES; row += VECTORS)
            map_down(function, arity, m, row, VECTORS, column, VEC_LANES);
        for (; row < m->rows; row++) map_down(function, arity, m, row, 1, column, lanes);
    }
}

#define MAP(id, arity, cycles, formula) \
    static void map_##id(const map_block *m) { map(MAP_##id, arity, m); }
#include "kernels/maps.def"
#undef MAP

void VEC_NAME(kernel_map)(map_function function, const map_block *block) {
    static void (*const loops[])(const map_block *) = {
#define MAP(id, arity, cycles, formula) map_##id,
#include "kernels/maps.def"
#undef MAP
    };
    loops[function](block);
}

/* In runs of a fixed length, which the compiler turns into vectors. */
#define WIDEN(type)                                                          \
    do {                                                                     \
        const type *from = in;                                               \
        int64_t i = 0;                                                       \
        for (; i + STRIP <= count; i += STRIP)                               \
            for (int j = 0; j < STRIP; j++) out[i + j] = (float)from[i + j]; \
        for (; i < count; i++) out[i] = (float)from[i];                      \
    } while (0)

void VEC_NAME(kernel_widen)(const void *restrict in, size_t element_size, int64_t count,
                            float *restrict out) {
    if (element_size == 1) WIDEN(uint8_t);
    else WIDEN(int32_t);
}
