#include "ops/string/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "ops/string/re2_syntax.h"
#include "ops/string/strings.h"

enum { STEPS_PER_BYTE = 100 };

typedef struct {
    object base;
    pcre2_general_context *memory;
    pcre2_code *code;
} regex;

struct regex_search {
    object base;
    regex *pattern;
    pcre2_match_context *limits;
    pcre2_match_data *match;
    str subject;
    int groups_set;
    unsigned searches;
};

static void *allocate(size_t size, void *unused) {
    (void)unused;
    return mem_alloc(size);
}

static void deallocate(void *block, void *unused) {
    (void)unused;
    mem_free(block);
}

static void regex_destroy(object *self) {
    regex *r = (regex *)self;
    pcre2_code_free(r->code);
    pcre2_general_context_free(r->memory);
    mem_free(r);
}

static void search_destroy(object *self) {
    regex_search *search = (regex_search *)self;
    pcre2_match_data_free(search->match);
    pcre2_match_context_free(search->limits);
    object_release(search->pattern);
    mem_free(search);
}

static const object_class regex_class = {"regular expression", regex_destroy};
static const object_class search_class = {"search", search_destroy};

static tufa_status *failure(tufa_code code, int error) {
    if (error == PCRE2_ERROR_NOMEMORY || error == PCRE2_ERROR_HEAP_FAILED)
        return status_no_memory();
    PCRE2_UCHAR message[128] = {0};
    pcre2_get_error_message(error, message, sizeof message);
    return status_new(code, "%s", (const char *)message);
}

static tufa_status *compile_translated(regex *r, str pattern) {
    const uint32_t like_re2 = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_DOLLAR_ENDONLY |
                              PCRE2_ALT_CIRCUMFLEX | PCRE2_DUPNAMES | PCRE2_NEVER_BACKSLASH_C;
    pcre2_compile_context *context;
    TRY_ALLOC(r->memory = pcre2_general_context_create(allocate, deallocate, NULL));
    TRY_ALLOC(context = pcre2_compile_context_create(r->memory));
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    int error;
    size_t offset;
    r->code =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.size, like_re2, &error, &offset, context);
    pcre2_compile_context_free(context);
    if (!r->code) return failure(TUFA_INVALID_ARGUMENT, error);
    pcre2_jit_compile(r->code, PCRE2_JIT_COMPLETE); /* without it, PCRE2 interprets */
    return NULL;
}

typedef struct {
    str pattern;
    bool whole;
} regex_spec;

static tufa_status *compile(const void *context, object **out) {
    const regex_spec *spec = context;
    regex *r;
    TRY_ALLOC(r = mem_zalloc(sizeof *r));
    object_init(&r->base, &regex_class);
    text translated = {0};
    if (spec->whole) text_add(&translated, "\\A(?:");
    tufa_status *error = re2_translate(spec->pattern, &translated);
    if (spec->whole) text_add(&translated, ")\\z");
    if (!error) error = text_status(&translated);
    if (!error) error = compile_translated(r, text_str(&translated));
    text_free(&translated);
    if (error) object_release(r);
    else *out = &r->base;
    return error;
}

/* Gives a new reference. */
static tufa_status *find_or_compile(const op_env *env, str pattern, unsigned flags, regex **out) {
    regex_spec spec = {pattern, flags & REGEX_WHOLE};
    if (!env->resources || !(flags & REGEX_CONSTANT)) return compile(&spec, (object **)out);
    regex *kept;
    TRY(resource_find(env->resources, &regex_class, str_of(spec.whole ? "whole" : ""), pattern,
                      compile, &spec, (void **)&kept));
    *out = object_retain(kept);
    return NULL;
}

tufa_status *regex_begin(const op_call *call, str pattern, unsigned flags, regex_search **out) {
    regex_search *search;
    TRY_ALLOC(search = mem_zalloc(sizeof *search));
    object_init(&search->base, &search_class);
    TRY(arena_adopt(call->scratch, search));
    TRY(find_or_compile(call->env, pattern, flags, &search->pattern), "the pattern \"%.*s\"",
        STR_ARGS(pattern));
    const regex *r = search->pattern;
    TRY_ALLOC(search->match = pcre2_match_data_create_from_pattern(r->code, r->memory));
    TRY_ALLOC(search->limits = pcre2_match_context_create(r->memory));
    pcre2_set_heap_limit(search->limits, LIMIT_REGEX_KIB);
    *out = search;
    return NULL;
}

int regex_group_count(const regex_search *search) {
    return (int)pcre2_get_ovector_count(search->match) - 1;
}

static int match(const regex_search *search, size_t start, uint32_t options) {
    return pcre2_match(search->pattern->code, (PCRE2_SPTR)search->subject.data,
                       search->subject.size, start, options, search->match, search->limits);
}

tufa_status *regex_find(regex_search *search, str subject, size_t start, bool *found) {
    if (search->searches++ % 16 == 0) TRY(caps_check_time());
    search->subject = str_slice(subject, 0, subject.size);
    int64_t steps = LIMIT_REGEX_STEPS + STEPS_PER_BYTE * (int64_t)subject.size;
    pcre2_set_match_limit(search->limits, (uint32_t)int_min(steps, UINT32_MAX));
    int result = match(search, start, 0);
    /* Compiled code backtracks on a small stack, and the interpreter on the heap. */
    if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = match(search, start, PCRE2_NO_JIT);
    *found = result > 0;
    search->groups_set = result;
    if (*found || result == PCRE2_ERROR_NOMATCH) return NULL;
    return status_wrap(failure(TUFA_RESOURCE_EXHAUSTED, result), "searching for the pattern");
}

str regex_group(const regex_search *search, int group) {
    const size_t *bounds = pcre2_get_ovector_pointer(search->match) + 2 * group;
    if (group >= search->groups_set || bounds[0] == PCRE2_UNSET) return (str){"", 0};
    return (str){search->subject.data + bounds[0], bounds[1] - bounds[0]};
}

int regex_last_group(const regex_search *search) { return search->groups_set - 1; }
