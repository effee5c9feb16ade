#include "command/handover.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

tufa_status *handover_exec(const cli_handover *to, const char *name, char **words) {
    char self[PATH_MAX], beside[2 * PATH_MAX];
    *--words = (char *)name;
    const char *slash = realpath("/proc/self/exe", self) ? strrchr(self, '/') : NULL;
    if (slash) {
        snprintf(beside, sizeof beside, "%.*s/%s", (int)(slash - self), self, to->program);
        execv(beside, words);
    }
    if (!slash || errno == ENOENT) execvp(to->program, words);
    return status_wrap(status_from_errno(errno),
                       "`tufa %s` needs the program %s, beside tufa or on the PATH", to->name,
                       to->program);
}
