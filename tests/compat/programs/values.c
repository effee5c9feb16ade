/* Statuses, buffers, strings and tensors. */
#include "show.h"

static void show_payload(const char *key, const char *value, void *label) {
    printf("%s: %s=%s\n", (const char *)label, key, value);
}

static void statuses(TF_Status *status) {
    printf("new: %d '%s'\n", TF_GetCode(status), TF_Message(status));
    TF_SetPayload(status, "ignored", "with no error");
    for (int code = TF_UNAUTHENTICATED; code >= TF_OK; code--) {
        TF_SetStatus(status, (TF_Code)code, "100%s wrong");
        TF_ForEachPayload(status, show_payload, "stale");
        printf("set: %d '%s'\n", TF_GetCode(status), TF_Message(status));
        TF_SetPayload(status, "key", "first");
        TF_SetPayload(status, "key", "second");
        TF_ForEachPayload(status, show_payload, "payload");
    }
    for (int number = 1; number < 135; number++) {
        TF_SetStatusFromIOError(status, number, "file");
        printf("errno %d: %d '%s'\n", number, TF_GetCode(status), TF_Message(status));
    }
}

static void release_buffer(void *data, size_t length) {
    printf("released %zu of %s\n", length, (const char *)data);
}

static void buffers(void) {
    TF_Buffer *buffer = TF_NewBuffer();
    printf("empty: %d %zu %d\n", !buffer->data, buffer->length, !buffer->data_deallocator);
    *buffer = (TF_Buffer){"mine", 4, release_buffer};
    TF_DeleteBuffer(buffer);
    buffer = TF_NewBufferFromString("a\0b", 3);
    show_bytes(TF_GetBuffer(buffer).data, TF_GetBuffer(buffer).length);
    TF_DeleteBuffer(buffer);
    TF_DeleteBuffer(NULL);
}

/* Both through the library and inline, so that their layouts must agree. */
static void show_string(const char *label, const TF_TString *s) {
    printf("\n%s: %d %d %d", label, TF_StringGetType(s), TF_TString_GetType(s),
           TF_StringGetCapacity(s) == TF_TString_GetCapacity(s));
    show_bytes(TF_StringGetDataPointer(s), TF_StringGetSize(s));
    show_bytes(TF_TString_GetDataPointer(s), TF_TString_GetSize(s) + 1);
}

static void strings(void) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    static const size_t sizes[] = {0, 22, 23, 52, 30, 1};
    TF_TString s, other;
    TF_StringInit(&s);
    TF_TString_Init(&other);
    for (int i = 0; i < COUNT(sizes); i++) {
        TF_StringCopy(&s, letters, sizes[i]);
        show_string("copied", &s);
        TF_TString_Append(&other, &s);
        show_string("appended", &other);
        TF_TString_Resize(&s, sizes[i] + 7, '.');
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses the pointer in the union */
        show_string("resized", &s);
    }
    TF_TString_Assign(&s, &other);
    TF_TString_Move(&other, &s);
    show_string("moved from", &s);
    show_string("moved to", &other);
    TF_StringAssignView(&other, letters, 30);
    TF_TString_Assign(&s, &other);
    show_string("view", &s);
    TF_TString_GetMutableDataPointer(&s)[0] = '!';
    TF_TString_Reserve(&s, 100);
    show_string("changed", &s);
    printf(" %zu\n", TF_StringGetCapacity(&s));
    TF_StringDealloc(&s);
    TF_TString_Dealloc(&s);
}

static void release_tensor(void *data, size_t size, void *label) {
    printf("%s: released %zu bytes, aligned %d\n", (const char *)label, size,
           (uintptr_t)data % 64 == 0);
}

static void adopt(const char *label, TF_DataType type, void *data, size_t size) {
    TF_Tensor *t = TF_NewTensor(type, DIMS(2, 1), data, size, release_tensor, (void *)label);
    show_tensor(label, t);
    if (t)
        printf("%d %zu %d\n", TF_TensorData(t) == data, TF_TensorByteSize(t),
               TF_TensorIsAligned(t));
    TF_DeleteTensor(t);
}

static void tensors(void) {
    _Alignas(64) float numbers[32] = {1, 2, 3};
    for (int type = TF_FLOAT; type <= TF_UINT64; type++)
        printf("size of %d: %zu\n", type, TF_DataTypeSize((TF_DataType)type));
    adopt("aligned", TF_FLOAT, numbers, 8);
    adopt("unaligned", TF_FLOAT, numbers + 1, 8);
    adopt("long", TF_FLOAT, numbers, 12);
    adopt("short", TF_FLOAT, numbers, 7);
    adopt("strings", TF_STRING, numbers + 4, 2 * sizeof(TF_TString));
    show_tensor("allocated short", TF_AllocateTensor(TF_INT64, DIMS(2), 8));

    TF_Tensor *t = TF_AllocateTensor(TF_FLOAT, DIMS(3, 0), 0);
    show_tensor("empty", t);
    TF_DeleteTensor(t);
    t = TF_NewTensor(TF_FLOAT, DIMS(2), numbers, 8, release_tensor, "lent");
    printf("lent moves: %d\n", TF_TensorMaybeMove(t) == t);
    TF_DeleteTensor(t);
}

static void reshaping(TF_Status *status) {
    TF_Tensor *from = new_tensor(TF_FLOAT, DIMS(4), (float[]){1, 2, 3, 4});
    TF_Tensor *to = TF_AllocateTensor(TF_UINT8, SCALAR, 1);
    printf("moves: %d\n", TF_TensorMaybeMove(from) == from);
    TF_SetShape(from, DIMS(2, 2));
    show_tensor("reshaped", from);
    TF_TensorBitcastFrom(from, TF_INT64, to, DIMS(3), status);
    show_status("other size", status);
    TF_TensorBitcastFrom(from, TF_STRING, to, DIMS(1), status);
    show_status("to strings", status);
    TF_TensorBitcastFrom(from, TF_INT64, to, DIMS(2), status);
    show_status("bitcast", status);
    printf("shared: %d %d\n", TF_TensorData(from) == TF_TensorData(to), !TF_TensorMaybeMove(from));
    TF_DeleteTensor(from);
    show_tensor("cast", to);

    /* int64[2], with one value for both. */
    TF_Buffer proto = {"\x08\x09\x12\x04\x12\x02\x08\x02\x50\x07", 10, NULL};
    TF_TensorFromProto(&proto, to, status);
    show_status("from proto", status);
    show_tensor("from proto", to);
    proto.length = 5;
    TF_TensorFromProto(&proto, to, status);
    show_status("cut proto", status);
    TF_DeleteTensor(to);
}

int main(void) {
    TF_Status *status = TF_NewStatus();
    puts(TF_Version());
    statuses(status);
    buffers();
    strings();
    tensors();
    reshaping(status);
    TF_DeleteStatus(status);
    return 0;
}
