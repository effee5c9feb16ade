#include "tensorflow/c/c_api.h"

/* Programs parse this to choose which functions to call, so it is TensorFlow's and not tufa's. */
const char *TF_Version(void) { return "2.19.1"; }
