/* Elementwise functions: one loop, instantiated for each row of maps.def. */
#include "kernels/vector/entries.h"
#include "kernels/vector/vec_math.h"

ALWAYS_INLINE vec_f32 apply(map_function function, vec_f32 x, vec_f32 y) {
    switch (function) {
#define MAP(id, arity, formula) \
    case MAP_##id:              \
        return formula;
#include "kernels/maps.def"
#undef MAP
    default: return x;
    }
}

ALWAYS_INLINE void map_rows(map_function function, const map_block *m, int arity, bool splat_a,
                            bool splat_b) {
    const int64_t columns = m->columns, whole = columns - columns % VEC_LANES;
    for (int64_t row = 0; row < m->rows; row++) {
        const float *a = m->a.data + row * m->a.step;
        const float *b = arity == 2 ? m->b.data + row * m->b.step : a;
        float *out = m->out + row * m->out_step;
        const vec_f32 same_a = vec_splat(*a), same_b = vec_splat(*b);
#pragma GCC unroll 2
        for (int64_t j = 0; j < whole; j += VEC_LANES)
            vec_store(out + j, apply(function, splat_a ? same_a : vec_load(a + j),
                                     splat_b ? same_b : vec_load(b + j)));
        if (whole == columns) continue;
        int lanes = (int)(columns - whole);
        vec_f32 x = splat_a ? same_a : vec_load_part(a + whole, lanes);
        vec_f32 y = splat_b ? same_b : vec_load_part(b + whole, lanes);
        vec_store_part(out + whole, apply(function, x, y), lanes);
    }
}

ALWAYS_INLINE void map(map_function function, const map_block *m, int arity) {
    if (arity == 1 || (!m->a.splat && m->b.splat)) map_rows(function, m, arity, false, true);
    else if (!m->a.splat) map_rows(function, m, arity, false, false);
    else map_rows(function, m, arity, true, m->b.splat);
}

#define MAP(id, arity, formula) \
    static void map_##id(const map_block *m) { map(MAP_##id, m, arity); }
#include "kernels/maps.def"
#undef MAP

void VEC_NAME(kernel_map)(map_function function, const map_block *block) {
    static void (*const loops[])(const map_block *) = {
#define MAP(id, arity, formula) map_##id,
#include "kernels/maps.def"
#undef MAP
    };
    loops[function](block);
}
