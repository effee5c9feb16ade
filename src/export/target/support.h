/* What a runtime has of each op, as a table; and a list of what it lacks. */
#pragma once

#include "export/conversion.h"

typedef struct {
    dtype_set dtypes; /* of `operand`; none if the runtime lacks the op */
    int operand;
    int most_version, most_rank; /* 0 for any; the rank is that of every operand and result */
    unsigned constants; /* a bit for each operand that must be a constant */
    const char *(*objection)(const export_node *node); /* gives NULL if it has none */
    const char *call; /* what registers it, after "Add" */
} target_op;

#define OPERAND(index) (1u << (index))

/* Appends why the node is beyond the table, whose index is the op's code; or else nothing. */
void target_object(const target_op *table, size_t count, const export_node *node, text *out);

typedef void target_objector(const export_node *node, text *out);

/* Nodes that cannot run, grouped by op and cause. `target_gaps g = {0}` has none. */
typedef struct {
    const export_node *first;
    const char *cause;
    size_t count;
} target_gap;
typedef LIST(target_gap) target_gaps;

/* Sets *is_lacking, and if so notes the node. */
tufa_status *target_try(target_objector *objector, const export_node *node, mem_arena *arena,
                        target_gaps *gaps, bool *is_lacking);

/* A line for each, after a line break. */
void target_describe_gaps(const target_gaps *gaps, text *out);

/* An error of the heading and those lines, or NULL if there are none. */
tufa_status *target_refuse(const char *heading, const target_gaps *gaps);

/* The targets. */
void gpu_object(const export_node *node, text *out);
tufa_status *gpu_partition(conversion *c);
tufa_status *micro_judge(conversion *c);
