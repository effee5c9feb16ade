#include "sync/pattern.h"

#include "base/str.h"

static size_t after_character(str s, size_t at) {
    do at++;
    while (at < s.size && (s.data[at] & 0xc0) == 0x80);
    return at;
}

/* On a mismatch only the latest star need take more, so no pattern can be slow. */
static bool name_matches(str pattern, str name) {
    size_t p = 0, n = 0, after_star = 0, retry = 0;
    while (n < name.size) {
        char wanted = p < pattern.size ? pattern.data[p] : '\0';
        if (wanted == '*') {
            after_star = ++p;
            retry = n;
        } else if (wanted == '?' || wanted == name.data[n]) {
            n = wanted == '?' ? after_character(name, n) : n + 1;
            p++;
        } else if (after_star) {
            p = after_star;
            n = retry = after_character(name, retry);
        } else {
            return false;
        }
    }
    while (p < pattern.size && pattern.data[p] == '*') p++;
    return p == pattern.size;
}

/* Takes a segment off a pattern, which is NULL after its last. A final separator stands for `**`.
 */
static str next_step(const char **pattern) {
    const char *start = *pattern + strspn(*pattern, "/\\");
    size_t size = strcspn(start, "/\\");
    bool is_tail = !size && start != *pattern;
    *pattern = start[size] ? start + size : NULL;
    return is_tail ? str_of("**") : (str){start, size};
}

/* The same method again, with segments for characters and `**` for the star. With `may_lead`, it is
 * enough that something under the path could match. */
static bool path_matches(const char *pattern, str path, bool may_lead) {
    const char *after_stars = NULL;
    str retry = {0}, name;
    while (path.size) {
        str step = pattern ? next_step(&pattern) : str_of("");
        if (str_is(step, "**")) {
            if (may_lead || !pattern) return true;
            after_stars = pattern;
            retry = path;
        } else if (!str_next(&path, '/', &name) || !name_matches(step, name)) {
            if (!after_stars) return false;
            str_next(&retry, '/', &name);
            pattern = after_stars;
            path = retry;
        }
    }
    while (pattern && !may_lead)
        if (!str_is(next_step(&pattern), "**")) return false;
    return true;
}

static bool any_matches(sync_patterns patterns, const char *path, bool may_lead) {
    for (size_t i = 0; i < patterns.count; i++)
        if (path_matches(patterns.items[i], str_of(path), may_lead)) return true;
    return false;
}

bool sync_is_preserved(const sync_options *options, const char *path, bool is_folder) {
    bool is_included = options->preserve.count ? any_matches(options->preserve, path, is_folder)
                                               : options->preserve_exclude.count;
    return is_included && !any_matches(options->preserve_exclude, path, false);
}

bool sync_is_ignored(const char *name) {
    str patterns = str_of("*~ #*# .#* %*% ._* .DS_Store .git .gitattributes .gitignore .gitmodules "
                          ".hg .hgignore .hgsub .hgsubstate .hgtags .bzr .bzrignore .svn CVS "
                          ".cvsignore SCCS vssver.scc");
    for (str pattern; str_next(&patterns, ' ', &pattern);)
        if (name_matches(pattern, str_of(name))) return true;
    return false;
}
