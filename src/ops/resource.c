#include "ops/resource.h"

#include "base/text.h"

static tufa_status *find_or_make(resource_table *table, str key, resource_maker *make,
                                 const void *context, void **out) {
    if ((*out = map_get(&table->by_name, key))) return NULL;
    object *made;
    TRY_ALLOC(key.data = arena_copy(&table->arena, key.data, key.size));
    TRY(make(context, &made));
    tufa_status *error = arena_hold(&table->arena, made);
    object_release(made);
    TRY(error);
    *out = made;
    return map_put(&table->by_name, &table->arena, key, made);
}

tufa_status *resource_find(resource_table *table, const object_class *kind, str container, str name,
                           resource_maker *make, const void *context, void **out) {
    text key = {0};
    uintptr_t header[] = {(uintptr_t)kind, container.size};
    text_append(&key, header, sizeof header);
    text_append(&key, container.data, container.size);
    text_append(&key, name.data, name.size);
    tufa_status *error = text_status(&key);
    if (!error) {
        pthread_mutex_lock(&table->lock);
        error = find_or_make(table, text_str(&key), make, context, out);
        pthread_mutex_unlock(&table->lock);
    }
    text_free(&key);
    return error;
}

void resource_table_free(resource_table *table) {
    arena_free(&table->arena);
    table->by_name = (map){0};
}
