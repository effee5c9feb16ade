/* Server reflection, from the descriptors that the build makes of the schemas. */
#pragma once

#include "serve/service.h"

/* Answers one message of the stream. */
void reflection_answer(service *s, net_call *call);
