/* Protobuf's text format. It is translated to the binary one, so that nothing else knows of it. */
#pragma once

#include "base/text.h"
#include "wire/message.h"

/* True if the start of a file is text, rather than binary. */
bool wire_is_text(str head);

/* The name that such a text opens with, after any comments; it may be empty. */
str wire_first_name(str head);

/* Appends the binary form. Unknown fields are skipped, and errors give the line and column. */
tufa_status *wire_from_text(const ProtobufCMessageDescriptor *type, str source, text *out);

/* The same for what people write: an unknown field is an error, except in a message that declares
 * none. */
tufa_status *wire_from_strict_text(const ProtobufCMessageDescriptor *type, str source, text *out);
