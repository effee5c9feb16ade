/* A loop over the steps of a sequence that carries state along, as a While. */
#pragma once

#include "import/tflite/node.h"

enum { SCAN_MAX_STATES = 2 };

typedef struct tflite_scan {
    /* Replaces the states, given one step. It builds with a node of its own, in the loop's body. */
    void (*step)(const struct tflite_scan *self, tflite_node *n, ir_value *item, ir_value **states);
    int state_count;
    bool backward;
} tflite_scan;

/* `steps` is [time, ...]. Replaces the states with the last ones, and gives the first state of
 * every step, stacked in the order of `steps`. */
ir_value *tflite_scan_over(const tflite_scan *scan, tflite_node *n, ir_value *steps,
                           ir_value **states);
