#include "kube/webhook/measure.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/limits.h"
#include "base/size.h"
#include "kube/kube.h"
#include "kube/spelling.h"

enum { LOOK_EVERY_MS = 20, LONGEST_MESSAGE = 2000 };

typedef struct {
    pid_t id;
    int output; /* both its streams */
    char said[LONGEST_MESSAGE + 1];
    size_t size;
} child;

static tufa_status *start(const char *path, model_use use, child *c) {
    char threads[40], batch[40];
    snprintf(threads, sizeof threads, "--threads=%" PRId64, use.threads);
    snprintf(batch, sizeof batch, "--batch-size=%" PRId64, use.batch);
    char *words[] = {KUBE_PROGRAM, "memory", threads, batch, "--", (char *)path, NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) return status_from_errno(errno);
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    int failure = posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO)
                      ?: posix_spawn_file_actions_adddup2(&streams, ends[1], STDERR_FILENO)
                      ?: posix_spawn(&c->id, "/proc/self/exe", &streams, NULL, words, environ);
    posix_spawn_file_actions_destroy(&streams);
    close(ends[1]);
    c->output = ends[0];
    if (failure) close(ends[0]);
    return failure ? status_from_errno(failure) : NULL;
}

/* A measurement allocates far more than it touches, so a limit on address space would not do. */
static int64_t resident_bytes(pid_t id) {
    char path[40], line[200];
    snprintf(path, sizeof path, "/proc/%d/statm", id);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return 0;
    str rest = {line, (size_t)int_max(read(descriptor, line, sizeof line), 0)}, field;
    close(descriptor);
    int64_t pages;
    str_next(&rest, ' ', &field); /* the address space comes first */
    bool is_read = str_next(&rest, ' ', &field) && str_to_int(field, &pages);
    return is_read ? pages * sysconf(_SC_PAGESIZE) : 0;
}

static tufa_status *hear_out(child *c, int64_t most_bytes, const atomic_bool *is_cancelled) {
    for (const int64_t deadline = clock_now() + LIMIT_MEASURING_SECONDS * SECOND;;) {
        REQUIRE(!*is_cancelled && clock_now() < deadline, "measuring it took over %d seconds",
                LIMIT_MEASURING_SECONDS);
        REQUIRE(!most_bytes || resident_bytes(c->id) <= most_bytes,
                "measuring it took over the webhook's --max-memory of %s", SIZE_TEXT(most_bytes));
        if (poll(&(struct pollfd){c->output, POLLIN, 0}, 1, LOOK_EVERY_MS) <= 0) continue;
        char piece[4096];
        ssize_t size = read(c->output, piece, sizeof piece);
        if (size <= 0) return NULL;
        size = int_min(size, LONGEST_MESSAGE - (int64_t)c->size);
        memcpy(c->said + c->size, piece, (size_t)size);
        c->size += (size_t)size;
    }
}

tufa_status *measure_apart(const char *path, model_use use, int64_t most_bytes,
                           const atomic_bool *is_cancelled, int64_t *bytes) {
    child c = {0};
    TRY(start(path, use, &c), "starting a process to measure it");
    tufa_status *error = hear_out(&c, most_bytes, is_cancelled);
    int ending = 0;
    if (error) kill(c.id, SIGKILL);
    waitpid(c.id, &ending, 0);
    close(c.output);
    TRY(error);
    REQUIRE(WIFEXITED(ending), "the process that measured it was ended by signal %d",
            WTERMSIG(ending));
    str said = {c.said, c.size - (c.size && c.said[c.size - 1] == '\n')}, prefix = str_of("tufa: ");
    if (!WEXITSTATUS(ending) && spelling_read_bytes(said, bytes)) return NULL;
    c.said[said.size] = '\0';
    return status_verbatim(TUFA_INVALID_ARGUMENT,
                           c.said + (str_starts_with(said, prefix) ? prefix.size : 0));
}
