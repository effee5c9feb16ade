/* State that ops find by name: variables, tables, random streams. Safe between threads. */
#pragma once

#include <pthread.h>

#include "base/map.h"
#include "base/object.h"

typedef struct {
    pthread_mutex_t lock;
    mem_arena arena;
    map by_name;
    /* Goes up when a variable that was folded into a constant is written. */
    atomic_uint generation;
} resource_table;

#define RESOURCE_TABLE_EMPTY ((resource_table){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Makes a counted object of the right class. It runs under the table's lock. */
typedef tufa_status *resource_maker(const void *context, object **out);

/* Finds the resource, making it first if need be. The table keeps it, and *out is borrowed.
 * Each class has names of its own. */
tufa_status *resource_find(resource_table *table, const object_class *kind, str container, str name,
                           resource_maker *make, const void *context, void **out);

void resource_table_free(resource_table *table);
