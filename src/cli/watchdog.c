#include "cli/watchdog.h"

#include <signal.h>
#include <unistd.h>

#include "base/caps.h"
#include "base/clock.h"
#include "command/exit.h"

/* It is ignored by default, so one that is pending cannot harm a program that takes over. */
#define LOOK_SIGNAL SIGURG

static const double SECONDS_BETWEEN_LOOKS = 0.1, SECONDS_OF_GRACE = 1;

static void say(const char *words) {
    if (write(STDERR_FILENO, words, strlen(words)) < 0) _exit(EXIT_FAILED);
}

static void look(int signal_number) {
    (void)signal_number;
    for (const caps *c = caps_current(); c; c = c->outer) {
        if (!c->deadline || clock_now() - c->deadline < (int64_t)(SECONDS_OF_GRACE * SECOND))
            continue;
        say("tufa: "), say(c->work), say(" passed its time limit, and was cut off\n");
        _exit(EXIT_FAILED);
    }
}

/* The timer counts the thread's own work, so it never wakes one that waits. */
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
    const struct timespec period = clock_span(SECONDS_BETWEEN_LOOKS);
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}
