#pragma once

#include <stdbool.h>

/* `tufa serve`. `words` follow the program's name and end with NULL. In TensorFlow Serving's place
 * it listens on every interface, as that does. It gives the exit status. */
int serve_main(char **words, bool is_standing_in);
