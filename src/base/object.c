#include "base/object.h"

void object_release(void *counted) {
    object *self = counted;
    if (self && atomic_fetch_sub_explicit(&self->references, 1, memory_order_acq_rel) == 1)
        self->kind->destroy(self);
}
