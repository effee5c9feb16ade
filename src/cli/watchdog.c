#include "cli/watchdog.h"

#include <signal.h>
#include <unistd.h>

#include "base/caps.h"
#include "base/clock.h"
#include "command/exit.h"

/* It is ignored by default, so one that is pending cannot harm a program that takes over. */
#define LOOK_SIGNAL SIGURG

enum { LOOKS_PER_SECOND = 10, LOOKS_OF_GRACE = 10 };

static void say(const char *words) {
    if (write(STDERR_FILENO, words, strlen(words)) < 0) _exit(EXIT_FAILED);
}

static void look(int signal_number) {
    static _Thread_local int late_looks;
    (void)signal_number;
    const caps *c = caps_current();
    while (c && !(c->deadline && clock_now() > c->deadline)) c = c->outer;
    late_looks = c ? late_looks + 1 : 0;
    if (!c || late_looks <= LOOKS_OF_GRACE) return;
    say("tufa: "), say(c->work), say(" passed its time limit, and was cut off\n");
    _exit(EXIT_FAILED);
}

/* The timer counts the thread's own work, so it wakes none that waits, and a busy machine does
 * not use up the grace. */
void watchdog_watch_this_thread(void) {
    static _Thread_local bool is_watched;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = LOOK_SIGNAL};
    event._sigev_un._tid = gettid(); /* glibc has no public name for it */
    timer_t timer;
    if (is_watched || timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer)) return;
    is_watched = true;
    struct sigaction action = {.sa_handler = look, .sa_flags = SA_RESTART};
    sigaddset(&action.sa_mask, LOOK_SIGNAL);
    sigaction(LOOK_SIGNAL, &action, NULL);
    pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, NULL);
    const struct timespec period = clock_span(1.0 / LOOKS_PER_SECOND);
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}
