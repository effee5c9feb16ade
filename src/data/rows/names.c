#include "data/rows/names.h"

#include <utf8proc.h>

#include "data/utf8.h"

static bool is_letter_or_digit(int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

tufa_status *names_fold(str name, mem_arena *arena, str *out) {
    if (str_ends_with(name, str_of(":0"))) name.size -= 2;
    char *to;
    TRY_NEW(to, arena, 4 * name.size);
    size_t size = 0;
    for (size_t at = 0; at < name.size;) {
        int32_t code = (int32_t)utf8_next(name, &at);
        if (is_letter_or_digit(code)) size += utf8_put((uint32_t)utf8proc_tolower(code), to + size);
    }
    *out = (str){to, size};
    return NULL;
}

bool names_split_index(str name, str *stem, int64_t *index) {
    while (name.size && (name.data[name.size - 1] == ']' || name.data[name.size - 1] == ' '))
        name.size--;
    *stem = name;
    while (stem->size && (unsigned)(stem->data[stem->size - 1] - '0') < 10) stem->size--;
    return str_to_int(str_slice(name, stem->size, name.size), index);
}

tufa_status *names_add(name_set *set, const char *name, const field *f, mem_arena *arena) {
    str folded;
    TRY(names_fold(str_of(name), arena, &folded));
    bool is_new = folded.size && !map_get(&set->folded, folded);
    return is_new ? map_put(&set->folded, arena, folded, (void *)f) : NULL;
}

tufa_status *names_match(const name_set *set, str column, mem_arena *arena, const field **out) {
    str folded, stem;
    int64_t index;
    TRY(names_fold(column, arena, &folded));
    if (!map_get(&set->folded, folded) && names_split_index(column, &stem, &index))
        TRY(names_fold(stem, arena, &folded));
    *out = map_get(&set->folded, folded);
    return NULL;
}
