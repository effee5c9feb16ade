#include "runtime/unsupported.h"

#include <fnmatch.h>

#include "base/map.h"
#include "base/text.h"

static const struct {
    const char *patterns, *reason;
} reasons[] = {
    {"@(PyFunc|PyFuncStateless|EagerPyFunc)",
     "it calls Python code, which is not saved with the model"},
    {"XlaCallModule", "it holds a StableHLO program, as JAX exports do, and not TensorFlow ops"},
    {"@(MatchingFiles|ImmutableConst)", "a model may not look outside its own folder"},
    {"@(Save|SaveSlices|Restore|RestoreSlice)",
     "it uses the first format of checkpoints; SaveV2 and RestoreV2 are supported"},
    {"@(TFText>*|Sentencepiece*|TFSentencepiece*|*Wordpiece*|FastBert*|*TokenizeWithOffsets|"
     "NormalizeUTF8*|SentenceFragments*|RougeL|"
     "ConstrainedSequence|MaxSpanningTree)",
     "it is one of the ops of TensorFlow Text that tufa lacks"},
    {"@(SimpleML*)", "it belongs to TensorFlow Decision Forests"},
    {"Addons>*", "it belongs to TensorFlow Addons"},
    {"IO>*", "it belongs to TensorFlow I/O"},
    {"@(*Dataset|*DatasetV[0-9]|*Iterator*|*Queue*)",
     "it is part of an input pipeline; feed its output as an input instead"},
};

const char *unsupported_reason(const char *op) {
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (!fnmatch(reasons[i].patterns, op, FNM_EXTMATCH)) return reasons[i].reason;
    return NULL;
}

typedef struct {
    const user_kernel *kernels;
    mem_arena arena;
    map seen;
    text lines;
} findings;

static tufa_status *search(const ir_block *block, findings *found) {
    IR_EACH_OP(op, block) {
        for (int r = 0; r < op->region_count; r++) TRY(search(op->regions[r], found));
        const unsupported_attrs *attrs = unsupported_attrs_of(op);
        if (!attrs || user_kernel_for(found->kernels, attrs)) continue;
        str name = attrs->op;
        if (map_get(&found->seen, name)) continue;
        TRY(map_put(&found->seen, &found->arena, name, op));
        const char *reason = unsupported_reason(name.data);
        text_say(&found->lines, "\n  %s", name.data);
        if (op->origin.node) text_say(&found->lines, " (node \"%s\")", op->origin.node);
        if (reason) text_say(&found->lines, ": %s", reason);
    }
    return text_status(&found->lines);
}

tufa_status *unsupported_refuse(const ir_func *func, const user_kernel *kernels) {
    findings found = {.kernels = kernels};
    tufa_status *error = search(func->body, &found);
    if (!error && found.seen.count)
        error = status_append(status_unimplemented("%zu unsupported op%s:", found.seen.count,
                                                   found.seen.count > 1 ? "s" : ""),
                              text_cstr(&found.lines));
    text_free(&found.lines);
    arena_free(&found.arena);
    return error;
}
