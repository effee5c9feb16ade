#include "export/filter.h"

#include "ops/string/regex.h"

typedef struct {
    const char *source;
    regex_search *search;
    bool has_matched;
} pattern;

struct export_filter {
    const char *flag;
    LIST(pattern) patterns;
    op_env env; /* empty, for the searches */
    ir_origin sample; /* to show what names are like */
};

tufa_status *export_filter_open(const char *flag, const string_list *patterns, mem_arena *arena,
                                export_filter **out) {
    TRY_NEW(*out, arena, 1);
    (*out)->flag = flag;
    op_call call = {.env = &(*out)->env, .scratch = arena};
    LIST_EACH(source, patterns) {
        pattern p = {.source = *source};
        TRY(regex_begin(&call, str_of(p.source), 0, &p.search), "--%s", flag);
        TRY(LIST_PUSH(arena, &(*out)->patterns, p));
    }
    return NULL;
}

tufa_status *export_filter_matches(export_filter *filter, ir_origin origin, bool *out) {
    *out = false;
    if (!filter->sample.node) filter->sample = origin;
    LIST_EACH(p, &filter->patterns) {
        bool found = false;
        if (origin.node) TRY(regex_find(p->search, str_of(origin.node), 0, &found));
        if (!found && origin.function)
            TRY(regex_find(p->search, str_of(origin.function), 0, &found));
        p->has_matched |= found, *out |= found;
    }
    return NULL;
}

tufa_status *export_filter_finish(const export_filter *filter) {
    LIST_EACH(p, &filter->patterns)
        REQUIRE(p->has_matched,
                "--%s \"%s\" matches no node or function of the converted model, whose first node "
                "is \"%s\"",
                filter->flag, p->source, filter->sample.node ?: "");
    return NULL;
}
