#include "cli/progress.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/show.h"
#include "command/command.h"

enum { REDRAW_NS = 100000000, BAR_WIDTH = 24 };

/* Spaces rub the bar out. With no escape sequence, it suits NO_COLOR and any terminal. */
static _Atomic int drawn_width;

static void clear_line(void) {
    const int width = atomic_exchange(&drawn_width, 0);
    if (width) fprintf(stderr, "\r%*s\r", width, "");
}

progress progress_start(const char *unit, bool results_are_on_stdout) {
    bool is_shown = isatty(STDERR_FILENO) && !(results_are_on_stdout && isatty(STDOUT_FILENO));
    return (progress){.unit = unit, .is_shown = is_shown, .start = clock_now()};
}

void progress_update(progress *p, int64_t count, double fraction) {
    int64_t now = clock_now();
    if (!p->is_shown || now - p->last_drawn < REDRAW_NS) return;
    p->last_drawn = now;
    double seconds = (double)(now - p->start) / 1e9;
    text line = {0};
    for (int i = 0; fraction >= 0 && i < BAR_WIDTH; i++)
        text_printf(&line, "%s%c", i ? "" : "[", i < fraction * BAR_WIDTH ? '#' : '-');
    if (fraction >= 0) text_printf(&line, "] %3.0f%%  ", 100 * fraction);
    show_count(&line, count);
    text_printf(&line, " %s, ", p->unit);
    show_count(&line, (int64_t)((double)count / seconds));
    text_add(&line, "/s");
    if (fraction > 0 && seconds > 1)
        text_printf(&line, ", %.0f s left", seconds / fraction - seconds);
    fprintf(stderr, "\r%-*s", atomic_exchange(&drawn_width, (int)line.size), text_cstr(&line));
    text_free(&line);
}

void progress_end(const progress *p) {
    if (p->is_shown) clear_line();
}

void progress_tell(const char *message) {
    clear_line();
    command_tell("%s", message);
}
