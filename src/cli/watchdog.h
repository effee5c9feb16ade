/* Ends the program if a piece of work goes on well past its deadline without looking at the clock,
 * as one pass over a huge tensor may. Outputs are drafts until they are whole, so none is left. */
#pragma once

/* Watches the calling thread from now on. If the system has no timer to spare, it does nothing. */
void watchdog_watch_this_thread(void);
