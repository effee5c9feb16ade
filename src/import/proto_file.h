/* Model files that are one protobuf message, binary or text. */
#pragma once

#include "import/format.h"
#include "wire/message.h"

extern const import_format import_saved_model, import_graph_def;

typedef tufa_status *proto_reader(const import_request *request, wire_message message,
                                  mem_arena *scratch, import_model *model);

/* The message and the arena last only as long as the call of `read`. */
tufa_status *proto_file_read(const import_request *request, const ProtobufCMessageDescriptor *type,
                             proto_reader *read, import_model *model);
