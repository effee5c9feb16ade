/* For a name that import_find_tensor did not find. */
#pragma once

#include "base/suggest.h"
#include "import/import.h"

/* Offers the names of the model's tensors. */
void import_offer_tensors(const import_model *model, suggestion *s);
