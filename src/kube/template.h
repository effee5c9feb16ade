/* Manifests, from the YAML files in templates/, which are built into the program.
 *
 *   ${key}           The key's value, escaped. It must stand in double quotes unless it is a
 * number. The line is repeated for each value; with none, it and those under it go.
 *   ... # if key     The line and those under it go unless the key has a value. So does a whole
 *   ... # unless key document, after `--- # if key`.
 *   ${>name}         The lines of another template, at this indentation. */
#pragma once

#include "base/list.h"
#include "base/text.h"

typedef struct {
    const char *key, *value;
} template_value;

/* `template_values v = {0}` is empty. It remembers a failed allocation, for template_render. */
typedef struct {
    mem_arena arena;
    LIST(template_value) list;
    bool failed;
} template_values;

/* A NULL value adds nothing. */
void template_add(template_values *v, const char *key, const char *value);
PRINTF_LIKE(3) void template_printf(template_values *v, const char *key, const char *format, ...);

/* A word of a container's command, in which Kubernetes is to expand no $(VARIABLE). */
PRINTF_LIKE(3) void template_argument(template_values *v, const char *key, const char *format, ...);

/* Appends the template to `out`, and frees the values. */
tufa_status *template_render(const char *name, template_values *v, text *out);
