#include "export/versions.h"

int export_op_version(const export_node *node) { return node->code == TFLITE_BROADCAST_TO ? 2 : 1; }
