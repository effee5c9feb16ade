#include "compat/values.h"

static void free_bytes(void *data, size_t length) {
    (void)length;
    mem_free(data);
}

static tufa_status *hand_over(TF_Buffer *buffer, const text *bytes) {
    REQUIRE(buffer && !buffer->data, "the TF_Buffer to fill is NULL or not empty");
    TRY(text_status(bytes));
    *buffer = (TF_Buffer){bytes->data, bytes->size, free_bytes};
    return NULL;
}

tufa_status *compat_buffer_take(TF_Buffer *buffer, text *bytes) {
    if (!bytes->data) text_add(bytes, ""); /* even an empty message has an address */
    tufa_status *error = hand_over(buffer, bytes);
    if (error) text_free(bytes);
    *bytes = (text){0};
    return error;
}

tufa_status *compat_buffer_fill(TF_Buffer *buffer, str bytes) {
    text copy = {0};
    text_append(&copy, bytes.data, bytes.size);
    return compat_buffer_take(buffer, &copy);
}

TF_Buffer *TF_NewBuffer(void) { return mem_zalloc(sizeof(TF_Buffer)); }

TF_Buffer *TF_NewBufferFromString(const void *proto, size_t proto_len) {
    TF_Buffer *buffer = TF_NewBuffer();
    if (compat_report(NULL, compat_buffer_fill(buffer, (str){proto, proto_len}))) return buffer;
    mem_free(buffer);
    return NULL;
}

void TF_DeleteBuffer(TF_Buffer *buffer) {
    if (buffer && buffer->data_deallocator)
        buffer->data_deallocator((void *)buffer->data, buffer->length);
    mem_free(buffer);
}

TF_Buffer TF_GetBuffer(TF_Buffer *buffer) { return *buffer; }
