/* The step that runs a counted loop. */
#pragma once

#include "ops/control/scan.h"
#include "plan/planner.h"

/* `row` is a BUFFER_ROW, which the loop points at each row of `whole` in turn. A carried variable
 * has two rows, and each trip reads one and writes the other. */
typedef struct {
    plan_ref row, whole;
    int64_t size; /* in bytes */
    bool alternates;
} moving_row;

enum { SCAN_TRIPS_PER_MEETING = 256 }; /* of a team, between looks at the clock */

/* One region. */
typedef struct {
    plan_steps steps;
    LIST(moving_row) rows;
    LIST(plan_ref) parts; /* of those rows, which move with them */
} scan_stage;

typedef struct {
    scan_attrs attrs;
    scan_stage ahead, body;
    LIST(moving_row) results; /* `row` is where the body leaves one, and does not move */

    double copy_cycles; /* for the results of one trip */
    /* If the body is one cell, a step in which the threads run many trips together. */
    plan_steps team;
    int64_t width; /* of the cell, in bytes */
    plan_ref meeting; /* the last buffer that the loop uses */
} scan_step;

tufa_status *scan_call(const void *args, const plan_frame *frame);

/* The team's work, and the size of its `meeting`. */
void scan_team_work(const void *args, const plan_frame *frame, int64_t first, int64_t end);
int64_t scan_meeting_size(int64_t members);
