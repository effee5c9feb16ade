#include "import/proto_file.h"

#include "wire/text_format.h"

static tufa_status *read_binary(const file *f, const ProtobufCMessageDescriptor *type,
                                mem_arena *scratch, text *translated, str *out) {
    TRY(file_read_all(f, scratch, out));
    if (!wire_is_text(str_slice(*out, 0, (size_t)int_min((int64_t)out->size, IMPORT_HEAD_SIZE))))
        return NULL;
    TRY(wire_from_text(type, *out, translated));
    arena_free(scratch);
    *out = text_str(translated);
    return NULL;
}

tufa_status *proto_file_read(const import_request *request, const ProtobufCMessageDescriptor *type,
                             proto_reader *read, import_model *model) {
    mem_arena scratch = {0};
    text translated = {0};
    str encoded;
    tufa_status *error = read_binary(request->file, type, &scratch, &translated, &encoded);
    if (!error) error = read(request, wire_over(type, encoded), &scratch, model);
    text_free(&translated);
    arena_free(&scratch);
    return error;
}
