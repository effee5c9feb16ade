#include "sync/sync.h"

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/show.h"

typedef struct {
    text *out;
    progress bar;
    int64_t counts[SYNC_CHANGE_COUNT];
} report;

static void list_change(void *context, sync_change change, const char *path, bool is_folder) {
    static const char *const verbs[] = {
        [SYNC_ADDED] = "add", [SYNC_UPDATED] = "update", [SYNC_DELETED] = "delete"};
    report *r = context;
    r->counts[change]++;
    if (change == SYNC_UNCHANGED) return;
    text_printf(r->out, "%-8s", verbs[change]);
    show_name(r->out, path);
    text_add(r->out, is_folder ? "/\n" : "\n");
}

static tufa_status *show_progress(void *context, int64_t files, double fraction) {
    progress_update(&((report *)context)->bar, files, fraction);
    return NULL;
}

static sync_patterns patterns_of(const cli_args *args, cli_flag flag) {
    return (sync_patterns){args->values[flag].items, args->values[flag].count};
}

static tufa_status *sync_execute(cli_args *args, text *out) {
    report r = {.out = out, .bar = progress_start("files", false)};
    const sync_options options = {
        .source = args->operands.items[0],
        .destination = args->operands.items[1],
        .preserve = patterns_of(args, FLAG_PRESERVE),
        .preserve_exclude = patterns_of(args, FLAG_PRESERVE_EXCLUDE),
        .dry_run = flag_value(args, FLAG_DRY_RUN),
        .on_plan = list_change,
        .on_progress = show_progress,
        .context = &r,
    };
    tufa_status *failure = sync_run(&options);
    progress_end(&r.bar);
    text_printf(out,
                "%" PRId64 " added, %" PRId64 " updated, %" PRId64 " deleted, %" PRId64
                " unchanged%s\n",
                r.counts[SYNC_ADDED], r.counts[SYNC_UPDATED], r.counts[SYNC_DELETED],
                r.counts[SYNC_UNCHANGED], options.dry_run ? " (dry run: nothing was written)" : "");
    return failure;
}

const cli_command command_sync = {
    .name = "sync",
    .summary = "Mirror a folder of models, so that a running server sees only whole versions.",
    .examples = "  tufa sync staging /models --dry-run\n"
                "  tufa sync staging /models --preserve 'ranker/**' --preserve-exclude ranker/1\n",
    .flags = FLAG(PRESERVE) | FLAG(PRESERVE_EXCLUDE) | FLAG(DRY_RUN) | FLAG(HELP),
    .operands = "SOURCE DESTINATION",
    .execute = sync_execute,
};
