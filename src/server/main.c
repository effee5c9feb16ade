/* The program that holds everything with a network library. Its name says what it is to be. */
#include <errno.h>
#include <stdlib.h>

#include "command/command.h"
#include "kube/kube.h"
#include "serve/serve.h"

static const char *variable(const char *name, const char *usual) {
    const char *value = getenv(name);
    return value && *value ? value : usual;
}

/* What the tensorflow/serving image starts. The container's own arguments come last, and win. */
static int serve_in_image(char **given, size_t count) {
    mem_arena arena = {0};
    const char *name = variable("MODEL_NAME", "model");
    char *usual[] = {"--port=8500", "--rest_api_port=8501",
                     arena_printf(&arena, "--model_name=%s", name),
                     arena_printf(&arena, "--model_base_path=%s/%s",
                                  variable("MODEL_BASE_PATH", "/models"), name)};
    char **words = arena_alloc(&arena, COUNT_OF(usual) + count + 1, sizeof *words);
    int status = EXIT_FAILED;
    if (words && usual[2] && usual[3]) {
        memcpy(words, usual, sizeof usual);
        mem_copy(words + COUNT_OF(usual), given, count * sizeof *words);
        status = serve_main(words, true);
    } else command_tell("out of memory");
    arena_free(&arena);
    return status;
}

int main(int argc, char **argv) {
    const char *name = program_invocation_short_name;
    char **words = argv + (argc > 0);
    if (!strcmp(name, KUBE_PROGRAM)) return kube_main(words);
    if (!strcmp(name, "tf_serving_entrypoint.sh")) return serve_in_image(words, (size_t)argc - 1);
    return serve_main(words, !strcmp(name, "tensorflow_model_server"));
}
