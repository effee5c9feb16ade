#include "import/proto_file.h"

#include "base/caps.h"
#include "wire/text_format.h"

static tufa_status *read_contents(const import_request *request, wire_message message,
                                  proto_reader *read, import_model *model) {
    str contents = bytes_rest(&message.bytes);
    size_t head_size = (size_t)int_min((int64_t)contents.size, IMPORT_HEAD_SIZE);
    mem_arena scratch = {0};
    text translated = {0};
    tufa_status *error = NULL;
    if (wire_is_text(str_slice(contents, 0, head_size))) {
        error = wire_from_text(message.type, contents, &translated);
        message.bytes = bytes_over(text_str(&translated));
        mem_discard(contents.data, contents.size);
    }
    if (!error) error = read(request, message, &scratch, model);
    text_free(&translated);
    arena_free(&scratch);
    return error;
}

/* The file is copied rather than mapped, since a mapping faults if the file shrinks meanwhile. */
tufa_status *proto_file_read(const import_request *request, const ProtobufCMessageDescriptor *type,
                             proto_reader *read, import_model *model) {
    size_t size = request->file->size;
    char *data;
    TRY(caps_check_room(size)); /* and no more, since its pages go as the weights are made */
    TRY_ALLOC(data = mem_map(size));
    tufa_status *error = file_read_at(request->file, 0, data, size);
    if (!error) error = read_contents(request, wire_over(type, (str){data, size}), read, model);
    mem_unmap(data, size);
    return error;
}
