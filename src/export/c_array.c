#include "export/c_array.h"

#include "base/file.h"
#include "data/output.h"
#include "export/write.h"

enum { BYTES_PER_LINE = 16 };

typedef struct {
    const char *name;
    str bytes;
    bool is_header;
} source;

static int extension_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot ? str_find_word(".h .c .cc .cpp", str_of(dot)) : -1;
}

bool c_array_is_wanted(const char *path) { return extension_of(path) >= 0; }

static tufa_status *name_after(const char *path, mem_arena *arena, const char **out) {
    const char *slash = strrchr(path, '/'), *stem = slash ? slash + 1 : path;
    char *name = arena_printf(arena, "%s%.*s_tflite", *stem >= '0' && *stem <= '9' ? "model_" : "",
                              (int)(strrchr(stem, '.') - stem), stem);
    TRY_ALLOC(*out = name);
    for (char *c = name; *c; c++)
        if (!(*c >= '0' && *c <= '9') && !((*c | 32) >= 'a' && (*c | 32) <= 'z')) *c = '_';
    return NULL;
}

/* It must read the same as C and as C++, where a constant is otherwise private to its file. */
static tufa_status *print_source(FILE *stream, const void *context) {
    const source *s = context;
    const char *storage = s->is_header ? "static const" : "const";
    fputs("/* A .tflite model, written by tufa convert. */\n", stream);
    if (s->is_header) fputs("#pragma once\n\n", stream);
    else
        fprintf(stream, "extern const unsigned char %s[];\nextern const unsigned int %s_len;\n\n",
                s->name, s->name);
    fprintf(stream,
            "#ifndef __cplusplus\n#include <stdalign.h>\n#endif\n\n%s unsigned int %s_len = %zu;\n"
            "alignas(16) %s unsigned char %s[] = {",
            storage, s->name, s->bytes.size, storage, s->name);
    for (size_t i = 0; i < s->bytes.size; i++)
        fprintf(stream, "%s0x%02x,", i % BYTES_PER_LINE ? " " : "\n    ",
                (uint8_t)s->bytes.data[i]);
    fputs("\n};\n", stream);
    return NULL;
}

static tufa_status *write_with(const char *path, const export_model *m, mem_arena *scratch) {
    source s = {.is_header = extension_of(path) == 0};
    file *binary;
    TRY(name_after(path, scratch, &s.name));
    TRY(file_in_memory(path, export_write, m, &binary));
    TRY(arena_adopt(scratch, binary));
    TRY(file_read_all(binary, scratch, &s.bytes));
    return output_replace(path, print_source, &s);
}

tufa_status *c_array_write(const char *path, const export_model *m) {
    mem_arena scratch = {0};
    tufa_status *error = write_with(path, m, &scratch);
    arena_free(&scratch);
    return error;
}
