/* 3x3 convolutions by Winograd's F(4x4, 3x3): a 6x6 patch and the filter are each evaluated at 36
 * points, multiplied there, and interpolated to a 4x4 tile, for a quarter of the multiplications.
 *
 * The filter is transformed as it is used. Keeping it transformed would take four times the memory
 * and, for the small maps with large filters, more time to read than this takes to compute. */
#pragma once

#include "kernels/kernels.h"

enum {
    WINOGRAD_TILE = 4,
    WINOGRAD_PATCH = 6,
    WINOGRAD_POINTS = WINOGRAD_PATCH * WINOGRAD_PATCH,
    WINOGRAD_MOST_TILES = 64, /* a bit for each */
    WINOGRAD_DEPTH = 32, /* channels of the filter that are transformed at a time */
};

/* A tile along one axis. */
typedef struct {
    uint8_t first, end; /* the places of the patch that are not padding */
    uint8_t length; /* the places of the tile that are in the output */
} winograd_extent;

typedef struct {
    int64_t in, out; /* offsets of the patch's and the tile's corners; the first may be padding */
    winograd_extent y, x;
} winograd_tile;

typedef struct {
    int64_t y, x; /* floats from one pixel of a tile or patch to the next */
} winograd_steps;

typedef struct winograd_block {
    const winograd_tile *tiles;
    int64_t tile_count, channels;
    const float *image;
    winograd_steps in, out;
    float *patches; /* transformed: [point][group of channels][tile][GEMM_LINE] */
} winograd_block;

/* One panel of output channels. */
typedef struct winograd_panel {
    const float *filter; /* from gemm_pack */
    int64_t columns;
    float *out;
    kernel_finish finish;
    float *room;
    const winograd_tile *next; /* as many tiles, whose patches are to be prefetched; or NULL */
} winograd_panel;

/* Floats from one point to the next. Each is an odd number of cache lines, to spread the 36 over
 * the cache's sets. */
static inline int64_t winograd_point_step(int64_t floats) {
    return (int_ceil_div(floats, GEMM_LINE) | 1) * GEMM_LINE;
}

static inline int64_t winograd_patches_step(int64_t tiles, int64_t channels) {
    return winograd_point_step(tiles * int_round_up(channels, GEMM_LINE));
}

/* Floats of `room`: the sums at every point, and a row of points of the filter. */
static inline int64_t winograd_room(int64_t tiles, int64_t panel_width) {
    return WINOGRAD_POINTS * winograd_point_step(tiles * panel_width) +
           WINOGRAD_PATCH * winograd_point_step(WINOGRAD_DEPTH * panel_width);
}
