/* `tufa kube`, which is part of the server's program. */
#pragma once

#define KUBE_PROGRAM "tufa-kube"

/* `words` follow the program's name and end with NULL. It gives the exit status. */
int kube_main(char **words);
