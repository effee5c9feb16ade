/* Lists of devices. Each holds the one CPU, under TensorFlow's name for it. */
#include "compat/session/session.h"

struct TF_DeviceList {
    int count;
};

static tufa_status *session_device_list(TF_DeviceList **out) {
    TRY_ALLOC(*out = mem_alloc(sizeof **out));
    (*out)->count = 1;
    return NULL;
}

TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status) {
    (void)session;
    TF_DeviceList *list;
    compat_report(status, session_device_list(&list));
    return list;
}

void TF_DeleteDeviceList(TF_DeviceList *list) { mem_free(list); }
int TF_DeviceListCount(const TF_DeviceList *list) { return list ? list->count : 0; }

static bool has_device(const TF_DeviceList *list, int index, TF_Status *status) {
    bool has = index >= 0 && index < TF_DeviceListCount(list);
    return compat_report(status, has ? NULL : status_invalid("there is no device %d", index));
}

const char *TF_DeviceListName(const TF_DeviceList *list, int index, TF_Status *status) {
    return has_device(list, index, status) ? SESSION_DEVICE : NULL;
}

const char *TF_DeviceListType(const TF_DeviceList *list, int index, TF_Status *status) {
    return has_device(list, index, status) ? "CPU" : NULL;
}

/* TensorFlow gives this figure for any CPU, and it limits nothing. */
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index, TF_Status *status) {
    return has_device(list, index, status) ? 256 << 20 : -1;
}

uint64_t TF_DeviceListIncarnation(const TF_DeviceList *list, int index, TF_Status *status) {
    return has_device(list, index, status);
}
