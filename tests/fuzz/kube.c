/* What Kubernetes sends the webhook and the extender. Whatever it is, the answer is JSON. */
#include <stdio.h>

#include "fuzz/fuzz.h"
#include "kube/extender.h"
#include "kube/webhook/review.h"

static void seed(fuzz_seeds *seeds) {
    fuzz_seed_files(seeds, FUZZ_SEEDS "/kube.jsonl", fuzz_seed_lines);
}

/* With no folder of models and no API server, a review starts no process and makes no call. */
static void review_quietly(str input, bool is_mutating, text *out) {
    static FILE *nowhere;
    FUZZ_ASSERT(nowhere || (nowhere = fopen("/dev/null", "w")));
    char root[64];
    snprintf(root, sizeof root, "%s/absent", fuzz_folder());
    FILE *log = stderr;
    stderr = nowhere;
    review_answer(&(webhook){.model_root = root}, is_mutating, input, 0, out);
    stderr = log;
}

static void run(str input) {
    for (int is_first = 0; is_first <= 1; is_first++) {
        text verdict = {0}, ranking = {0};
        review_quietly(input, is_first, &verdict);
        fuzz_must(doc_check(text_str(&verdict)));
        text_add(&ranking, "{\"answer\":");
        if (fuzz_accepts((is_first ? extender_filter : extender_prioritize)(input, &ranking))) {
            text_add(&ranking, "}");
            fuzz_must(doc_check(text_str(&ranking)));
        }
        text_free(&verdict), text_free(&ranking);
    }
}

const fuzz_target fuzz_kube = {
    .name = "kube",
    .seed = seed,
    .run = run,
    .words = "[] {} \"\" null 1 \\/ \\\\ \\\" \\u0000 / .. Ei 1e400 resize",
    .max_size = 2048,
    .trials = 2000,
};
