#pragma once

enum { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };
