/* One HTTPS request, on a connection of its own. It blocks, so it is not for an I/O thread. */
#pragma once

#include "base/arena.h"
#include "base/str.h"

typedef struct {
    const char *address; /* HOST:PORT, which the peer's certificate must name */
    const char *authorities_path; /* the only ones that are trusted */
    const char *method, *path;
    const char *headers; /* whole lines */
    str body;
    int timeout_ms; /* for all but looking up a name */
} net_question;

tufa_status *net_ask(const net_question *question, mem_arena *arena, int *status, str *body);
