/* `tufa kube extender`: tells kube-scheduler which Nodes suit a pod's model, from what their agents
 * have published. It keeps no state, and reads each Node of a request a fixed number of times. */
#include "kube/extender.h"

#include "kube/document.h"
#include "kube/listen.h"
#include "kube/spelling.h"
#include "serve/log.h"
#include "serve/stop.h"

/* Out of 10. No instruction set makes up for having to fetch the model. */
enum { HOLDING_SCORE = 7 };
enum { LONGEST_SHOWN = 128 }; /* of a model's name, which is repeated for each Node */

static const struct {
    const char *name;
    int score;
} instruction_sets[] = {{"avx512", 3}, {"avx2", 2}, {"neon", 1}};

typedef struct {
    str model; /* empty if the pod names none */
    bool needs_cache;
    str nodes;
} question;

static tufa_status *read_question(str body, question *out) {
    TRY(doc_check(body));
    str pod = doc_member(body, "Pod"), list = doc_member(body, "Nodes");
    REQUIRE(doc_is_object(pod), "the request has no Pod");
    REQUIRE(doc_is_object(list),
            "the request has no Nodes, whose labels are needed: say nodeCacheCapable: false");
    str annotations = doc_at(pod, "metadata.annotations");
    *out = (question){doc_name(doc_member(annotations, KEY_MODEL)),
                      str_is(doc_name(doc_member(annotations, KEY_CACHE)), "required"),
                      doc_member(list, "items")};
    REQUIRE(!out->nodes.size || doc_is_list(out->nodes), "Nodes.items is not a list");
    while (str_ends_with(out->model, str_of("/")) && !str_ends_with(out->model, str_of("\\/")))
        out->model.size--;
    return NULL;
}

/* Whether one path is the other, or leads to it. */
static bool leads_to(str folder, str path) {
    return str_starts_with(path, folder) &&
           (path.size == folder.size || path.data[folder.size] == '/');
}

static bool holds(str metadata, str model) {
    str published = doc_name(doc_member(doc_member(metadata, "annotations"), KEY_MODELS));
    for (str held; str_next(&published, ',', &held);)
        if (leads_to(model, held) || leads_to(held, model)) return true;
    return false;
}

static int score(str metadata, str model) {
    str set = doc_name(doc_member(doc_member(metadata, "labels"), KEY_INSTRUCTIONS));
    int total = holds(metadata, model) ? HOLDING_SCORE : 0;
    for (size_t i = 0; i < COUNT_OF(instruction_sets); i++)
        if (str_is(set, instruction_sets[i].name)) total += instruction_sets[i].score;
    return total;
}

static tufa_status *read_node(const doc_cursor *node, str *metadata, str *name) {
    *metadata = doc_member(node->value, "metadata");
    *name = doc_name(doc_member(*metadata, "name"));
    REQUIRE(name->size, "Nodes.items[%zu] has no name", node->index);
    return NULL;
}

tufa_status *extender_prioritize(str body, text *out) {
    question q;
    TRY(read_question(body, &q));
    text_add(out, "[");
    for (doc_cursor node = doc_enter(q.nodes); doc_next(&node);) {
        str metadata, name;
        TRY(read_node(&node, &metadata, &name));
        text_printf(out, "%s{\"Host\":\"%.*s\",\"Score\":%d}", node.index ? "," : "",
                    STR_ARGS(name), q.model.size ? score(metadata, q.model) : 0);
    }
    text_add(out, "]");
    return NULL;
}

/* The Nodes that pass, whole; or the reasons of those that do not. */
static tufa_status *write_nodes(const question *q, bool passing, text *out) {
    const char *comma = "";
    const str shown = q->model.size <= LONGEST_SHOWN ? q->model : str_of("of this pod");
    for (doc_cursor node = doc_enter(q->nodes); doc_next(&node);) {
        str metadata, name;
        TRY(read_node(&node, &metadata, &name));
        if (passing != (!q->needs_cache || !q->model.size || holds(metadata, q->model))) continue;
        text_add(out, comma);
        if (passing) text_append(out, node.value.data, node.value.size);
        else
            text_printf(out, "\"%.*s\":\"node(s) did not hold the model %.*s\"", STR_ARGS(name),
                        STR_ARGS(shown));
        comma = ",";
    }
    return NULL;
}

/* Evicting other pods would not bring the model, so a failure is unresolvable. */
tufa_status *extender_filter(str body, text *out) {
    question q;
    TRY(read_question(body, &q));
    text_add(out, "{\"Nodes\":{\"metadata\":{},\"items\":[");
    TRY(write_nodes(&q, true, out));
    text_add(out, "]},\"FailedAndUnresolvableNodes\":{");
    if (q.needs_cache) TRY(write_nodes(&q, false, out));
    text_add(out, "}}");
    return NULL;
}

static void answer(net_call *call, tufa_status *write(str body, text *out)) {
    tufa_status *error = write(call->body, &call->reply);
    if (error) {
        log_line(LOG_WARNING, "refused a request: %s", tufa_status_message(error));
        text_free(&call->reply);
        text_add(&call->reply, "{\"Error\":");
        json_string(&call->reply, str_of(tufa_status_message(error)));
        text_add(&call->reply, "}");
    }
    net_reply(call, error ? 400 : 200, "application/json");
    tufa_status_free(error);
}

static void filter(net_call *call, void *context) { (void)context, answer(call, extender_filter); }
static void prioritize(net_call *call, void *context) {
    (void)context, answer(call, extender_prioritize);
}

static tufa_status *extender_execute(cli_args *args, text *out) {
    static const listen_route routes[] = {{"/filter", filter}, {"/prioritize", prioritize}};
    (void)out;
    stop_block_signals();
    return listen_until_stopped(
        args,
        &(listen_options){routes, COUNT_OF(routes), .usual_port = 8888, .largest_body = 200 << 20});
}

const cli_command kube_extender = {
    .name = "extender",
    .summary = "Steer kube-scheduler to the Nodes that hold a pod's model and run it best.",
    .examples = "  tufa kube extender --port 8888\n",
    .operands = "",
    .flags = FLAG(BIND_ADDRESS) | FLAG(PORT) | FLAG(HELP),
    .check = listen_check,
    .execute = extender_execute,
};
