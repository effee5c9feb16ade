/* What the other headers are written with. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TF_CAPI_EXPORT __attribute__((visibility("default")))

#ifdef __cplusplus
#define TF_BEGIN_DECLS extern "C" {
#define TF_END_DECLS }
#else
#define TF_BEGIN_DECLS
#define TF_END_DECLS
#endif

#ifndef TF_Bool
#define TF_Bool unsigned char
#endif
