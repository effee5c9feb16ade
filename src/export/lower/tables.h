/* Lookup tables. LiteRT's go only between strings and int64, and cannot change. */
#pragma once

#include "passes/pass.h"

/* Turns reads of each table that no signature writes into ops over its entries, as constants. */
extern const pass_def lower_freeze_tables;
