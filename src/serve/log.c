#include "serve/log.h"

#include <stdio.h>
#include <time.h>

#include "data/escape.h"

static void add_time(text *line) {
    struct timespec now;
    struct tm parts;
    char seconds[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%FT%T", gmtime_r(&now.tv_sec, &parts));
    text_printf(line, "%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

void log_line(log_level level, const char *format, ...) {
    static const char *const levels[] = {"info", "warning", "error"};
    text message = {0}, line = {0};
    va_list args;
    va_start(args, format);
    text_vprintf(&message, format, args);
    va_end(args);
    add_time(&line);
    text_printf(&line, " %s: ", levels[level]);
    escape_text(&line, text_str(&message), ESCAPE_NAME);
    text_add(&line, "\n");
    if (!line.failed) fputs(line.data, stderr);
    text_free(&message);
    text_free(&line);
}
