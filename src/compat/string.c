#include "tensorflow/c/tf_tstring.h"

_Static_assert(sizeof(TF_TString) == 24, "programs step through string tensors themselves");

void TF_StringInit(TF_TString *s) { TF_TString_Init(s); }
void TF_StringDealloc(TF_TString *s) { TF_TString_Dealloc(s); }
void TF_StringCopy(TF_TString *s, const char *data, size_t size) { TF_TString_Copy(s, data, size); }
void TF_StringAssignView(TF_TString *s, const char *data, size_t size) {
    TF_TString_AssignView(s, data, size);
}
TF_TString_Type TF_StringGetType(const TF_TString *s) { return TF_TString_GetType(s); }
const char *TF_StringGetDataPointer(const TF_TString *s) { return TF_TString_GetDataPointer(s); }
size_t TF_StringGetSize(const TF_TString *s) { return TF_TString_GetSize(s); }
size_t TF_StringGetCapacity(const TF_TString *s) { return TF_TString_GetCapacity(s); }
