/* File ops that the program runs itself. It leaves the checkpoint "all" behind. */
#include <unistd.h>

#include "eager.h"

static void whole_files(void) {
    RUN("ReadFile", STRING("absent"));
    RUN("WriteFile", STRING("new/folders/file"), STRING("first contents"));
    RUN("WriteFile", STRING("new/folders/file"), STRING("second"));
    RUN("ReadFile", STRING("new/folders/file"));
    RUN("WriteFile", STRING("empty"), STRING(""));
    RUN("ReadFile", STRING("empty"));
    RUN("WriteFile", STRING("new/folders"), STRING("a folder"));
    RUN("WriteFile", STRINGS("a", "b"), STRING(""));
    RUN("ShardedFilename", STRING("base"), INT(3), INT(123456));
}

static void save(const char *label, TFE_Op *op, TFE_TensorHandle **tensors, int count) {
    TFE_OpAddInputList(op, tensors, count, status);
    run(label, op);
}

#define SAVE(label, prefix, keys, slices, ...) \
    save(label, OP("SaveV2", STRING(prefix), keys, slices), ITEMS(TFE_TensorHandle *, __VA_ARGS__))

static void restore(const char *prefix, const char *key, const char *slice, TF_DataType type) {
    TFE_Op *op = OP("RestoreV2", STRING(prefix), STRINGS(key), STRINGS(slice));
    TFE_OpSetAttrTypeList(op, "dtypes", &type, 1);
    run(key, op);
}

static void checkpoints(void) {
    TFE_TensorHandle *rows = value(TF_FLOAT, DIMS(2, 2), (float[]){1, 2, 3, 4});
    SAVE("first", "parts/0", STRINGS("words", "matrix", "empty", "flags"),
         STRINGS("", "3 2 0,2:-", "", "2 -"),
         STRINGS("one", "", "a string that is far too long to be small"), rows,
         value(TF_INT64, DIMS(0, 3), NULL), VECTOR(TF_BOOL, char, 1, 0));
    SAVE("second", "parts/1", STRINGS("matrix", "count"), STRINGS("3 2 2,1:0,2", ""),
         value(TF_FLOAT, DIMS(1, 2), (float[]){5, 6}), INT(7));
    restore("parts/1", "count", "", TF_INT32);

    RUN("MergeV2Checkpoints", STRINGS("parts/0", "parts/absent"), STRING("all"));
    TFE_Op *op =
        OP("MergeV2Checkpoints", STRINGS("parts/0", "parts/absent", "parts/1"), STRING("all"));
    TFE_OpSetAttrBool(op, "allow_missing_files", 1);
    run("merged", op);
    printf("%d %d\n", access("parts", F_OK), access("all.data-00001-of-00002", F_OK));
    restore("all", "words", "", TF_STRING);
    restore("all", "matrix", "", TF_FLOAT);
    restore("all", "matrix", "3 2 1,2:1,1", TF_FLOAT);
    restore("all", "empty", "", TF_INT64);
    restore("all", "flags", "", TF_BOOL);
    restore("all", "count", "", TF_INT32);
    restore("all", "count", "", TF_FLOAT);
    restore("all", "absent", "", TF_FLOAT);
    restore("absent", "count", "", TF_INT32);

    SAVE("a name twice", "bad", STRINGS("x", "x"), STRINGS("", ""), rows, rows);
    SAVE("too few names", "bad", STRINGS("x"), STRINGS(""), rows, rows);
    SAVE("another shape", "bad", STRINGS("x"), STRINGS("3 2 0,1:-"), rows);
    SAVE("no slice", "bad", STRINGS("x"), STRINGS("what"), rows);
    printf("%d\n", access("bad.index", F_OK));
    SAVE("a", "a", STRINGS("x"), STRINGS(""), rows);
    SAVE("b", "b", STRINGS("x"), STRINGS(""), rows);
    RUN("MergeV2Checkpoints", STRINGS("a", "b"), STRING("bad"));
}

int main(void) {
    eager_start();
    whole_files();
    checkpoints();
    return eager_finish();
}
