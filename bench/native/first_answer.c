/* first_answer MODEL THREADS FEED FETCH N H W C
 *
 * Reads an image from stdin and writes the model's output to stdout, both as raw float32. */
#include "first_answer.h"

#include <stdio.h>
#include <stdlib.h>

/* Stays until stdin closes, so that the parent can read its peak memory. */
_Noreturn void give_answer(const float *values, size_t count) {
    fwrite(values, sizeof *values, count, stdout);
    fflush(stdout);
    getchar();
    _Exit(EXIT_SUCCESS);
}

int main(int argc, char **argv) {
    if (argc != 9) return EXIT_FAILURE;
    question q = {
        .model = argv[1], .threads = argv[2], .feed = argv[3], .fetch = argv[4], .count = 1};
    for (int i = 0; i < 4; i++) {
        q.shape[i] = strtol(argv[5 + i], NULL, 10);
        q.count *= (size_t)q.shape[i];
    }
    q.image = malloc(q.count * sizeof *q.image);
    int has_image = q.image && fread(q.image, sizeof *q.image, q.count, stdin) == q.count;
    fprintf(stderr, "%s: %s\n", q.model, has_image ? ask_engine(&q) : "cannot read the image");
    free(q.image);
    return EXIT_FAILURE;
}
