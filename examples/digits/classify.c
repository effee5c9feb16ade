/* Names the digit in a text drawing, through tufa.h.
 *
 *     cc classify.c -ltufa -o classify
 *     ./classify model < sample.txt */
#include <stdio.h>
#include <string.h>
#include <tufa/tufa.h>

enum { HEIGHT = 12, WIDTH = 16 };

static void read_drawing(float pixels[HEIGHT][WIDTH]) {
    static const char shades[] = " .:+#";
    char line[256];
    for (int y = 0; y < HEIGHT && fgets(line, sizeof line, stdin); y++)
        for (int x = 0; x < WIDTH && line[x] && line[x] != '\n'; x++) {
            const char *shade = strchr(shades, line[x]);
            pixels[y][x] = shade ? (float)(shade - shades) / 4 : 1;
        }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: classify MODEL < DRAWING\n", stderr);
        return 2;
    }
    float pixels[HEIGHT][WIDTH] = {0};
    read_drawing(pixels);
    const tufa_tensor image = {"image", TUFA_F32, 3, (const int64_t[]){1, HEIGHT, WIDTH}, pixels};

    tufa_model *model = NULL;
    tufa_entry *entry = NULL;
    tufa_result *result = NULL;
    tufa_status *error = tufa_model_load(argv[1], NULL, &model);
    if (!error)
        error = tufa_entry_open_tensors(model, NULL, NULL,
                                        (const char *[]){"digit", "probability", NULL}, &entry);
    if (!error) error = tufa_run(entry, &image, 1, &result);

    if (error) fprintf(stderr, "%s\n", tufa_status_message(error));
    else {
        const tufa_string *digit = tufa_result_output(result, 0)->data;
        const float *probability = tufa_result_output(result, 1)->data;
        printf("%.*s (%.0f%%)\n", (int)digit->size, digit->data, *probability * 100);
    }

    int exit_status = error ? 1 : 0;
    tufa_status_free(error);
    tufa_result_free(result);
    tufa_entry_free(entry);
    tufa_model_free(model);
    return exit_status;
}
