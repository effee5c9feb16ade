/* The attributes of non-maximum suppression. */
#pragma once

#include <stdbool.h>

/* Of V4 and V5. */
typedef struct {
    bool pad_to_max_output_size;
} nms_attrs;

typedef struct {
    bool pad_per_class, clip_boxes;
} combined_nms_attrs;
