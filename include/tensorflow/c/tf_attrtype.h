/* What an attribute holds, or holds a list of. */
#pragma once

typedef enum TF_AttrType {
    TF_ATTR_STRING,
    TF_ATTR_INT,
    TF_ATTR_FLOAT,
    TF_ATTR_BOOL,
    TF_ATTR_TYPE,
    TF_ATTR_SHAPE,
    TF_ATTR_TENSOR,
    TF_ATTR_PLACEHOLDER,
    TF_ATTR_FUNC
} TF_AttrType;
