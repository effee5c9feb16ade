/* first_answer MODEL THREADS FEED FETCH N H W C
 *
 * Reads an image from stdin and writes the model's output to stdout, both as raw float32. Each
 * further byte of input asks for another run, whose milliseconds are written as a float64. */
#include "first_answer.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Stays until stdin closes, so that the parent can read its peak memory. */
static const char *ask_engine(const question *q) {
    const float *output;
    size_t count;
    const char *error = open_engine(q) ?: run_engine(&output, &count);
    if (error) return error;
    fwrite(output, sizeof *output, count, stdout);
    while (fflush(stdout), getchar() != EOF) {
        double start = milliseconds();
        if ((error = run_engine(&output, &count))) return error;
        fwrite(&(double){milliseconds() - start}, sizeof start, 1, stdout);
    }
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
