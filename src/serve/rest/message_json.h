#pragma once

#include "base/text.h"
#include "wire/message.h"

/* An encoded message in protobuf's JSON form, with its fields' own names and their defaults. */
tufa_status *message_json_write(const ProtobufCMessageDescriptor *type, str encoded,
                                mem_arena *arena, text *out);
