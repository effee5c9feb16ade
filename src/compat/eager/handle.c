#include "compat/eager/eager.h"
#include "tensor/weight.h"

static void handle_destroy(object *self) {
    TFE_TensorHandle *h = (TFE_TensorHandle *)self;
    tensor_release(&h->value);
    object_release(h->context);
    mem_free(h);
}

static const object_class handle_class = {"tensor handle", handle_destroy};

tufa_status *handle_new(tensor *value, TFE_Context *context, TFE_TensorHandle **out) {
    tufa_status *error = weight_force(value);
    TFE_TensorHandle *h = *out = error ? NULL : mem_alloc(sizeof *h);
    if (!h) {
        tensor_release(value);
        RETURN_MADE(error ? error : status_no_memory());
    }
    object_init(&h->base, &handle_class);
    h->context = value->dtype == TUFA_RESOURCE ? object_retain(context) : NULL;
    h->value = tensor_move(value);
    return NULL;
}

TFE_TensorHandle *TFE_NewTensorHandle(const TF_Tensor *t, TF_Status *status) {
    tensor value;
    TFE_TensorHandle *h = NULL;
    compat_report(status, compat_tensor_share(t, &value) ?: handle_new(&value, NULL, &h));
    return h;
}

void TFE_DeleteTensorHandle(TFE_TensorHandle *h) { object_release(h); }

static bool check(const TFE_TensorHandle *h, TF_Status *status) {
    compat_report(status, h ? NULL : status_invalid("Invalid handle"));
    return h;
}

TF_Tensor *TFE_TensorHandleResolve(TFE_TensorHandle *h, TF_Status *status) {
    TF_Tensor *t = NULL;
    if (check(h, status)) compat_report(status, compat_tensor_show(&h->value, &t));
    return t;
}

TFE_TensorHandle *TFE_TensorHandleCopySharingTensor(TFE_TensorHandle *h, TF_Status *status) {
    return check(h, status) ? object_retain(h) : NULL;
}

TFE_TensorHandle *TFE_TensorHandleCopyToDevice(TFE_TensorHandle *h, TFE_Context *ctx,
                                               const char *device_name, TF_Status *status) {
    (void)ctx;
    str name = str_of(device_name ? device_name : "");
    if (!name.size || str_ends_with(name, str_of("CPU:0")))
        return TFE_TensorHandleCopySharingTensor(h, status);
    compat_report(status, status_invalid("%s is an unknown device", device_name));
    return NULL;
}

TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle *h) { return (TF_DataType)h->value.dtype; }

int TFE_TensorHandleNumDims(TFE_TensorHandle *h, TF_Status *status) {
    return check(h, status) ? h->value.shape.rank : -1;
}

int64_t TFE_TensorHandleNumElements(TFE_TensorHandle *h, TF_Status *status) {
    return check(h, status) ? h->value.count : -1;
}

int64_t TFE_TensorHandleDim(TFE_TensorHandle *h, int dim_index, TF_Status *status) {
    if (!check(h, status)) return -1;
    const tensor_shape *shape = &h->value.shape;
    if (dim_index >= 0 && dim_index < shape->rank) return shape->dims[dim_index];
    compat_report(status,
                  status_invalid("shape %s has no dimension %d", SHAPE_TEXT(shape), dim_index));
    return -1;
}

const char *TFE_TensorHandleDeviceName(TFE_TensorHandle *h, TF_Status *status) {
    return check(h, status) ? SESSION_DEVICE : NULL;
}

const char *TFE_TensorHandleBackingDeviceName(TFE_TensorHandle *h, TF_Status *status) {
    return TFE_TensorHandleDeviceName(h, status);
}

/* ---- Debugging: the device pads nothing ---- */

struct TFE_TensorDebugInfo {
    tensor_shape shape;
};

TFE_TensorDebugInfo *TFE_TensorHandleTensorDebugInfo(TFE_TensorHandle *h, TF_Status *status) {
    if (!check(h, status)) return NULL;
    TFE_TensorDebugInfo *info = mem_alloc(sizeof *info);
    if (info) info->shape = h->value.shape;
    else compat_report(status, status_no_memory());
    return info;
}

void TFE_DeleteTensorDebugInfo(TFE_TensorDebugInfo *debug_info) { mem_free(debug_info); }

int TFE_TensorDebugInfoOnDeviceNumDims(TFE_TensorDebugInfo *debug_info) {
    return debug_info->shape.rank;
}

int64_t TFE_TensorDebugInfoOnDeviceDim(TFE_TensorDebugInfo *debug_info, int dim_index) {
    const tensor_shape *shape = &debug_info->shape;
    return dim_index >= 0 && dim_index < shape->rank ? shape->dims[dim_index] : -1;
}
