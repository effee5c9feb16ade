/* Which inputs, or outputs, of two models stand for each other. */
#pragma once

#include "api/tooling.h"
#include "import/import.h"

enum { PAIRING_NONE = -1 };

typedef struct {
    int *of_a, *of_b; /* each port's position on the other side, or none */
} pairing;

/* `pairs` are the user's "KEY_OF_A=KEY_OF_B". One side may have ports left over; if both do, that
 * is an error, in which `what` names the ports. */
tufa_status *pairing_find(import_ports a, import_ports b, const tooling_names *pairs,
                          const char *what, mem_arena *arena, pairing *out);

/* The key of B that the user gave for this one of A, or NULL. */
const char *pairing_asked(const tooling_names *pairs, const char *key);
