/* 3x3 convolutions of stride one, in 4x4 tiles. A unit is one panel of output channels for a block
 * of tiles; a thread keeps the block's transformed patches from one unit to the next. */
#include "kernels/winograd.h"

#include "ops/nn/window.h"
#include "plan/gemm.h"
#include "plan/lower.h"
#include "plan/window_axes.h"

enum {
    FEWEST_CHANNELS = 8,
    FEWEST_TILES = 24, /* in a block, to pay for transforming the filter */
    MOST_TILES = 32,
    PATCHES_FLOATS = 48 << 10, /* a share of L2 */
    MOST_PLACES = 1 << 16, /* along both axes, since the plan lists them */
    TAPS = 3,
};

typedef struct {
    int64_t in, out;
    winograd_extent extent;
} tile_place;

typedef struct {
    window_axis axis;
    int64_t tiles;
    tile_place *places;
} tiled_axis;

typedef struct {
    tiled_axis y, x;
    int64_t channels, columns, pixel_step;
    int64_t tiles, blocks, panels, block_tiles; /* the last is the most in a block */
    plan_ref image, filter;
    plan_epilogue epilogue;
    const kernel_set *kernels;
} winograd_step;

/* What a thread keeps. The floats are the transformed patches, and then a panel's room. */
typedef struct {
    int64_t block_after; /* 0 for none */
    winograd_tile tiles[2 * WINOGRAD_MOST_TILES]; /* and as many that follow */
    _Alignas(MEM_ALIGNMENT) float floats[];
} winograd_scratch;

/* A dilated convolution is a plain one on each of the interleaved lattices. */
static tiled_axis tiled(window_axis a) {
    const int64_t span = WINOGRAD_TILE * a.dilation;
    return (tiled_axis){a, .tiles =
                               a.output / span * a.dilation + int_min(a.output % span, a.dilation)};
}

/* How many of `most` places, a dilation apart, lie within `distance`. */
static uint8_t places_within(const window_axis *a, int64_t distance, int most) {
    return (uint8_t)int_min(int_ceil_div(int_max(distance, 0), a->dilation), most);
}

static tufa_status *place_tiles(planner *p, tiled_axis *t, int64_t in_step, int64_t out_step) {
    const window_axis *a = &t->axis;
    TRY_NEW(t->places, p->arena, t->tiles);
    for (int64_t i = 0; i < t->tiles; i++) {
        const int64_t out = i / a->dilation * WINOGRAD_TILE * a->dilation + i % a->dilation,
                      in = out - a->pad_before;
        t->places[i] = (tile_place){in * in_step,
                                    out * out_step,
                                    {places_within(a, -in, WINOGRAD_PATCH),
                                     places_within(a, a->input - in, WINOGRAD_PATCH),
                                     places_within(a, a->output - out, WINOGRAD_TILE)}};
    }
    return NULL;
}

/* Past the last tile, gives those of images that are not there. */
static void list_tiles(const winograd_step *s, int64_t first, int64_t count, winograd_tile *out) {
    const int64_t image_size = s->y.axis.input * s->x.axis.input * s->pixel_step;
    const int64_t out_size = s->y.axis.output * s->x.axis.output * s->epilogue.step;
    for (int64_t line = first / s->x.tiles, i = first % s->x.tiles; count; line++, i = 0) {
        const int64_t image = line / s->y.tiles;
        const tile_place *y = &s->y.places[line % s->y.tiles];
        for (const tile_place *x = &s->x.places[i]; count && x < s->x.places + s->x.tiles;
             x++, count--)
            *out++ = (winograd_tile){image * image_size + y->in + x->in,
                                     image * out_size + y->out + x->out, y->extent, x->extent};
    }
}

/* For a tile whose transforms would spread a NaN, an infinity or a large value's rounding over the
 * rest of it. */
static void multiply_directly(const winograd_step *s, const winograd_block *b,
                              const winograd_panel *panel, const winograd_tile *tile) {
    const int64_t channels = b->channels, line = WINOGRAD_PATCH * channels;
    float *patch = panel->room;
    memset(patch, 0, (size_t)(WINOGRAD_PATCH * line) * sizeof *patch);
    for (int y = tile->y.first; y < tile->y.end; y++)
        for (int x = tile->x.first; x < tile->x.end; x++)
            memcpy(patch + y * line + x * channels,
                   b->image + (tile->in + y * b->in.y + x * b->in.x),
                   (size_t)channels * sizeof *patch);
    for (int y = 0; y < tile->y.length; y++) {
        const int64_t offset = tile->out + y * b->out.y;
        const float *a[WINOGRAD_TILE];
        for (int x = 0; x < tile->x.length; x++) a[x] = patch + y * line + x * channels;
        gemm_block row = {.rows = tile->x.length,
                          .columns = panel->columns,
                          .a = a,
                          .taps = (const int64_t[]){0, line, 2 * line},
                          .tap_count = TAPS,
                          .depth = TAPS * channels,
                          .w = panel->filter,
                          .c = panel->out + offset,
                          .c_step = b->out.x,
                          .finish = panel->finish};
        if (row.finish.residual) row.finish.residual += offset;
        s->kernels->gemm(&row);
    }
}

/* Neighbouring tiles make runs of pixels, on each of their rows. */
static void run_rest(const winograd_step *s, const plan_frame *frame, const winograd_block *b,
                     int64_t column, int64_t columns) {
    const int64_t step = s->epilogue.step;
    for (const winograd_tile *tile = b->tiles, *end = tile + b->tile_count, *next; tile < end;
         tile = next) {
        int64_t width = tile->x.length;
        for (next = tile + 1; next < end && next->out == tile->out + width * b->out.x &&
                              next->y.length == tile->y.length;
             next++)
            width += next->x.length;
        const int64_t run = b->out.x == step ? width : 1;
        for (int y = 0; y < tile->y.length; y++)
            for (int64_t x = 0; x < width; x += run)
                epilogue_run_rest(&s->epilogue, frame, frame->memory[s->epilogue.out],
                                  (map_area){(tile->out + y * b->out.y + x * b->out.x) / step, run,
                                             column, columns});
    }
}

static winograd_block start_block(const winograd_step *s, const plan_frame *frame, int64_t index) {
    const window_axis *y = &s->y.axis, *x = &s->x.axis;
    const int64_t first = s->tiles * index / s->blocks, step = s->epilogue.step;
    winograd_scratch *kept = frame->scratch;
    const winograd_block block = {
        .tiles = kept->tiles,
        .tile_count = s->tiles * (index + 1) / s->blocks - first,
        .channels = s->channels,
        .image = frame->memory[s->image],
        .in = {y->dilation * x->input * s->pixel_step, x->dilation * s->pixel_step},
        .out = {y->dilation * x->output * step, x->dilation * step},
        .patches = kept->floats,
    };
    if (kept->block_after == index + 1) return block;
    kept->block_after = index + 1;
    list_tiles(s, first, 2 * block.tile_count, kept->tiles);
    s->kernels->winograd_patches(&block);
    return block;
}

static int64_t patches_size(const winograd_step *s) {
    return WINOGRAD_POINTS * winograd_patches_step(s->block_tiles, s->channels);
}

/* A filter of small whole numbers, halves or the like was made by hand, and may be counted on for
 * exact sums. A trained one fails this at once. */
static bool is_handmade(const float *filter, int64_t count) {
    bool any = false;
    for (int64_t i = 0; i < count; i++) {
        if (filter[i] * 256 != truncf(filter[i] * 256)) return false;
        any |= filter[i] != 0;
    }
    return any;
}

static void winograd_work(const void *args, const plan_frame *frame, int64_t first, int64_t end) {
    const winograd_step *s = args;
    const int64_t width = s->kernels->panel_width;
    for (int64_t unit = first; unit < end; unit++) {
        const winograd_block block = start_block(s, frame, unit / s->panels);
        const int64_t column = unit % s->panels * width;
        const winograd_panel panel = {
            .filter = (const float *)frame->memory[s->filter] + column * TAPS * TAPS * s->channels,
            .columns = int_min(width, s->columns - column),
            .out = (float *)frame->memory[s->epilogue.out] + column,
            .finish = epilogue_finish(&s->epilogue, frame, 0, column),
            .room = block.patches + patches_size(s),
            .next = unit % s->panels == s->panels - 1 && s->blocks > 1
                        ? block.tiles + block.tile_count
                        : NULL,
        };
        uint64_t left = is_handmade(panel.filter, TAPS * TAPS * s->channels * width)
                            ? UINT64_MAX >> (64 - block.tile_count)
                            : s->kernels->winograd_panel(&block, &panel);
        for (; left; left &= left - 1)
            multiply_directly(s, &block, &panel, &block.tiles[__builtin_ctzll(left)]);
        if (s->epilogue.rest.count) run_rest(s, frame, &block, column, panel.columns);
    }
}

/* Cycles for so many tiles in one block, in units of which a direct convolution takes one for each
 * pixel, tap, channel and column. */
static double block_cost(const winograd_step *s, double tiles) {
    enum { PER_PATCH = 220, PER_TILE = 220, PER_FILTER = 110 };
    const double channels = (double)s->channels, columns = (double)s->columns;
    return tiles * (channels * PER_PATCH + columns * PER_TILE) +
           channels * columns * (tiles * WINOGRAD_POINTS + PER_FILTER);
}

static winograd_step describe(const ir_op *op, const window_geometry *g) {
    winograd_step s = {tiled(g->axes[0]), tiled(g->axes[1]), g->channels,
                       .columns = shape_last(&op->out->type.shape)};
    s.tiles = g->batch * s.y.tiles * s.x.tiles;
    return s;
}

/* The choice is by one image, so that its answer does not depend on the batch. */
bool takes_winograd(const ir_op *op) {
    const int64_t *filter = op->in[1]->type.shape.dims;
    if (format_channels_first(((const window_attrs *)op->attrs)->data_format) ||
        filter[0] != TAPS || filter[1] != TAPS || filter[2] < FEWEST_CHANNELS ||
        filter[2] > GEMM_LONGEST_SUM)
        return false;
    const window_geometry g = plan_window_of(op);
    const winograd_step s = describe(op, &g);
    const double direct = (double)s.y.axis.output * (double)s.x.axis.output *
                          (double)shape_count(&op->in[1]->type.shape);
    return s.y.axis.stride == 1 && s.x.axis.stride == 1 && s.channels == filter[2] &&
           s.columns >= FEWEST_CHANNELS && s.y.tiles + s.x.tiles <= MOST_PLACES &&
           plan_window_stays_near(&g) &&
           block_cost(&s, (double)s.y.tiles * (double)s.x.tiles) < 0.8 * direct;
}

tufa_status *lower_winograd(planner *p, const ir_op *op, plan_chain chain) {
    winograd_step *s;
    TRY_NEW(s, p->arena, 1);
    const window_geometry g = plan_window_of(op);
    *s = describe(op, &g);
    s->kernels = plan_kernels_for(p, s->columns); /* as gemm's, so that they share the filter */
    const int64_t width = s->kernels->panel_width;
    const int64_t fitting =
        int_clamp(PATCHES_FLOATS / WINOGRAD_POINTS / s->channels, FEWEST_TILES, MOST_TILES);
    s->blocks = int_max((s->tiles + fitting * 3 / 4) / fitting, 1);
    s->block_tiles = int_ceil_div(s->tiles, s->blocks);
    s->panels = int_ceil_div(s->columns, width);

    const gemm_packing packing = {
        1, TAPS * TAPS * s->channels, s->columns, width, s->columns, s->columns, 1};
    TRY(gemm_plan_weights(p, op, op->in[1], &packing, &s->filter));
    TRY(plan_read_rows(p, op->in[0], &s->image, &s->pixel_step));
    TRY(epilogue_plan(p, op, chain, &s->epilogue));
    TRY(place_tiles(p, &s->y, s->x.axis.input * s->pixel_step,
                    s->x.axis.output * s->epilogue.step));
    TRY(place_tiles(p, &s->x, s->pixel_step, s->epilogue.step));
    const int64_t room =
        int_max(winograd_room(s->block_tiles, width), WINOGRAD_POINTS * s->channels);
    const double results = (double)shape_count(&op->out->type.shape);
    return plan_add_step(
        p, (plan_step){op, "winograd", s, winograd_work, s->blocks * s->panels,
                       .scratch = (int64_t)sizeof(winograd_scratch) +
                                  (patches_size(s) + room) * (int64_t)sizeof(float),
                       .cycles = (double)s->blocks * block_cost(s, (double)s->block_tiles) /
                                     GEMM_MACS_PER_CYCLE +
                                 results * s->epilogue.rest.cycles,
                       .flops = 2 * results * (double)packing.depth, .resumes = true});
}
