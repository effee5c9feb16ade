/* An element of a string tensor. Programs compile these functions in, so the layout, and the use of
 * malloc and free, are part of the ABI. A function that gives a pointer gives NULL if memory runs
 * out; then it, or any other, leaves the string as it was. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "only the little-endian layout is declared"
#endif

typedef enum TF_TString_Type {
    TF_TSTR_SMALL, /* the bytes are in the struct */
    TF_TSTR_LARGE, /* in a block that it owns */
    TF_TSTR_OFFSET, /* at a distance from it */
    TF_TSTR_VIEW, /* anywhere, borrowed */
    TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

enum { TF_TString_SmallCapacity = 22 };

/* Each form starts with four times the size, plus the type. Bytes that it owns end in a NUL. */
typedef struct TF_TString {
    union {
        struct {
            uint8_t size;
            char str[TF_TString_SmallCapacity + 1];
        } smll;
        struct {
            size_t size, cap;
            char *ptr;
        } large;
        struct {
            uint32_t size, offset, count;
        } offset;
        struct {
            size_t size;
            const char *ptr;
        } view;
    } u;
} TF_TString;

static inline TF_TString_Type TF_TString_GetType(const TF_TString *s) {
    return (TF_TString_Type)(s->u.smll.size & TF_TSTR_TYPE_MASK);
}

static inline size_t TF_TString_GetSize(const TF_TString *s) {
    TF_TString_Type type = TF_TString_GetType(s);
    if (type == TF_TSTR_SMALL) return s->u.smll.size / 4;
    return (type == TF_TSTR_OFFSET ? s->u.offset.size : s->u.large.size) / 4;
}

static inline size_t TF_TString_GetCapacity(const TF_TString *s) {
    if (TF_TString_GetType(s) == TF_TSTR_SMALL) return TF_TString_SmallCapacity;
    return TF_TString_GetType(s) == TF_TSTR_LARGE ? s->u.large.cap : 0;
}

static inline const char *TF_TString_GetDataPointer(const TF_TString *s) {
    TF_TString_Type type = TF_TString_GetType(s);
    if (type == TF_TSTR_SMALL) return s->u.smll.str;
    if (type == TF_TSTR_OFFSET) return (const char *)s + s->u.offset.offset;
    return type == TF_TSTR_LARGE ? s->u.large.ptr : s->u.view.ptr;
}

static inline void TF_TString_Init(TF_TString *s) { memset(s, 0, sizeof *s); }

/* It is harmless to do this twice. */
static inline void TF_TString_Dealloc(TF_TString *s) {
    if (TF_TString_GetType(s) != TF_TSTR_LARGE) return;
    free(s->u.large.ptr);
    TF_TString_Init(s);
}

/* Gives the string bytes of its own with room for `capacity`, which it may have to be cut to. */
static inline char *TF_TString_Own_(TF_TString *s, size_t capacity) {
    size_t kept = TF_TString_GetSize(s) < capacity ? TF_TString_GetSize(s) : capacity;
    TF_TString fresh;
    TF_TString_Init(&fresh);
    char *block = NULL;
    if (capacity > TF_TString_SmallCapacity) {
        fresh.u.large.cap = capacity | 15;
        if (capacity < SIZE_MAX / 4) block = (char *)malloc(fresh.u.large.cap + 1);
        if (!block) return NULL;
        block[kept] = 0;
        fresh.u.large.ptr = block;
        fresh.u.large.size = kept * 4 + TF_TSTR_LARGE;
    } else {
        fresh.u.smll.size = (uint8_t)(kept * 4);
    }
    if (kept) memcpy(block ? block : fresh.u.smll.str, TF_TString_GetDataPointer(s), kept);
    TF_TString_Dealloc(s);
    *s = fresh;
    return block ? block : s->u.smll.str;
}

/* Keeps the bytes that there were, as far as they fit. */
static inline char *TF_TString_ResizeUninitialized(TF_TString *s, size_t size) {
    int is_small = size <= TF_TString_SmallCapacity;
    int fits = !is_small && size <= TF_TString_GetCapacity(s);
    char *bytes = fits ? s->u.large.ptr : TF_TString_Own_(s, size);
    if (!bytes) return NULL;
    if (is_small) s->u.smll.size = (uint8_t)(size * 4);
    else s->u.large.size = size * 4 + TF_TSTR_LARGE;
    bytes[size] = 0;
    return bytes;
}

static inline char *TF_TString_Resize(TF_TString *s, size_t size, char fill) {
    size_t before = TF_TString_GetSize(s);
    char *bytes = TF_TString_ResizeUninitialized(s, size);
    if (bytes && size > before) memset(bytes + before, fill, size - before);
    return bytes;
}

static inline char *TF_TString_GetMutableDataPointer(TF_TString *s) {
    if (TF_TString_GetType(s) == TF_TSTR_LARGE) return s->u.large.ptr;
    return TF_TString_Own_(s, TF_TString_GetSize(s));
}

static inline void TF_TString_Reserve(TF_TString *s, size_t capacity) {
    size_t size = TF_TString_GetSize(s);
    if (capacity > TF_TString_SmallCapacity && capacity > TF_TString_GetCapacity(s))
        TF_TString_Own_(s, capacity > size ? capacity : size);
}

static inline void TF_TString_ReserveAmortized(TF_TString *s, size_t capacity) {
    size_t had = TF_TString_GetCapacity(s);
    if (capacity > had) TF_TString_Reserve(s, capacity > 2 * had ? capacity : 2 * had);
}

static inline void TF_TString_Copy(TF_TString *s, const char *data, size_t size) {
    char *bytes = TF_TString_ResizeUninitialized(s, size);
    if (bytes && size) memcpy(bytes, data, size);
}

static inline void TF_TString_AppendN(TF_TString *s, const char *data, size_t size) {
    if (!size) return;
    size_t before = TF_TString_GetSize(s);
    TF_TString_ReserveAmortized(s, before + size);
    char *bytes = TF_TString_ResizeUninitialized(s, before + size);
    if (bytes) memcpy(bytes + before, data, size);
}

static inline void TF_TString_Append(TF_TString *s, const TF_TString *tail) {
    TF_TString_AppendN(s, TF_TString_GetDataPointer(tail), TF_TString_GetSize(tail));
}

static inline void TF_TString_AssignView(TF_TString *s, const char *data, size_t size) {
    TF_TString_Dealloc(s);
    s->u.view.size = size * 4 + TF_TSTR_VIEW;
    s->u.view.ptr = data;
}

/* Bytes that `from` owns are copied, and others are viewed. */
static inline void TF_TString_Assign(TF_TString *s, const TF_TString *from) {
    if (s == from) return;
    const char *data = TF_TString_GetDataPointer(from);
    if (TF_TString_GetCapacity(from)) TF_TString_Copy(s, data, TF_TString_GetSize(from));
    else TF_TString_AssignView(s, data, TF_TString_GetSize(from));
}

static inline void TF_TString_Move(TF_TString *s, TF_TString *from) {
    if (s == from || TF_TString_GetType(from) != TF_TSTR_LARGE) {
        TF_TString_Assign(s, from);
        return;
    }
    TF_TString_Dealloc(s);
    *s = *from;
    TF_TString_Init(from);
}
