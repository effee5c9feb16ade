/* The commands of `tufa`. Each has a file of its own and a row in main.c. */
#pragma once

#include "cli/flags.h"
#include "command/command.h"

extern const cli_command command_inspect, command_run, command_bench, command_grad, command_convert,
    command_diff, command_devices, command_sync;
