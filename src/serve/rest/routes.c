/* Which HTTP request does what. */
#include <strings.h>

#include "serve/exchange.h"
#include "serve/rest/bodies.h"
#include "serve/rest/describe.h"

static void reply(net_call *call, tufa_status *error) {
    if (error) {
        text_free(&call->reply);
        text_add(&call->reply, "{\"error\": ");
        json_string(&call->reply, str_of(tufa_status_message(error)));
        text_add(&call->reply, "}\n");
    }
    net_reply(call, code_http_status(tufa_status_code(error)), "application/json");
    tufa_status_free(error);
}

/* ---- /v1/models[/NAME][/versions/DIGITS | /labels/LABEL] ---- */

/* In any case. */
static bool take_prefix(str *rest, const char *prefix) {
    const size_t size = strlen(prefix);
    if (rest->size < size || strncasecmp(rest->data, prefix, size)) return false;
    *rest = str_slice(*rest, size, rest->size);
    return true;
}

/* The prefix, and then at least one byte up to a slash or a colon. */
static bool take_segment(str *rest, const char *prefix, str *out) {
    str after = *rest;
    size_t size = 0;
    if (!take_prefix(&after, prefix)) return false;
    while (size < after.size && after.data[size] != '/' && after.data[size] != ':') size++;
    if (size) *out = str_slice(after, 0, size), *rest = str_slice(after, size, after.size);
    return size;
}

static tufa_status *percent_decode(str *s, mem_arena *arena) {
    if (!s->size || !memchr(s->data, '%', s->size)) return NULL;
    char *decoded;
    size_t size = 0;
    TRY_NEW(decoded, arena, s->size);
    for (const char *at = s->data, *end = at + s->size; at < end; at++) {
        const bool is_escape =
            *at == '%' && end - at > 2 && hex_value(at[1]) >= 0 && hex_value(at[2]) >= 0;
        decoded[size++] = (char)(is_escape ? hex_value(at[1]) << 4 | hex_value(at[2]) : *at);
        if (is_escape) at += 2;
    }
    *s = (str){decoded, size};
    return NULL;
}

static tufa_status *malformed(const net_call *call) {
    return status_invalid("Malformed request: %.*s %.*s", STR_ARGS(call->method),
                          STR_ARGS(call->path));
}

/* *rest is what follows the model. */
static tufa_status *read_path(const net_call *call, mem_arena *arena, repository_spec *model,
                              str *rest) {
    str version;
    *rest = call->path;
    if (!take_prefix(rest, "/v1/models")) return malformed(call);
    take_segment(rest, "/", &model->name);
    model->has_version = take_segment(rest, "/versions/", &version);
    if (model->has_version) {
        if (version.data[0] == '-' || !body_is_integer(version)) return malformed(call);
        REQUIRE(str_to_int(version, &model->version), "Failed to convert version: %.*s to numeric.",
                STR_ARGS(version));
    } else {
        take_segment(rest, "/labels/", &model->label);
    }
    TRY(percent_decode(&model->name, arena));
    return percent_decode(&model->label, arena);
}

/* ---- Under /v1/ ---- */

static tufa_status *read_query(query *q, str body) {
    return q->api == API_PREDICT ? body_read_tensors(q, body) : body_read_examples(q, body);
}

static tufa_status *write_answer(const service *s, const query *q, text *out) {
    (void)s;
    return body_write_answer(q, out);
}

static bool is_get(const net_call *call) {
    return str_is(call->method, "GET") || str_is(call->method, "HEAD");
}

static tufa_status *get(const service *s, net_call *call, const repository_spec *model, str rest,
                        mem_arena *arena) {
    repository *r = s->options.repository;
    const bool of_metadata = take_prefix(&rest, "/metadata");
    if (!is_get(call) || rest.size) return malformed(call);
    if (!model->name.size) return describe_all(r, arena, &call->reply);
    return (of_metadata ? describe_metadata : describe_status)(r, model, arena, &call->reply);
}

/* API_COUNT if the request does not run a model. */
static serving_api api_of(const net_call *call, const repository_spec *model, str rest) {
    if (!str_is(call->method, "POST") || !model->name.size || !take_prefix(&rest, ":"))
        return API_COUNT;
    for (serving_api api = API_PREDICT; api <= API_REGRESS; api++)
        if (str_is(rest, api_name(api, VIA_REST))) return api;
    return API_COUNT;
}

static void serve_models(service *s, net_call *call) {
    static const dialect json = {VIA_REST, read_query, write_answer, reply};
    mem_arena arena = {0};
    repository_spec model = {0};
    str rest;
    tufa_status *error = read_path(call, &arena, &model, &rest);
    const serving_api api = error ? API_COUNT : api_of(call, &model, rest);
    if (api < API_COUNT) {
        exchange_begin(s, call, &json, api, &model);
    } else {
        if (!error) error = get(s, call, &model, rest, &arena);
        exchange_count_other(s, call, model.name, error);
        reply(call, error);
    }
    arena_free(&arena);
}

static void serve_preflight(net_call *call) {
    const char *origin = net_header(call, "origin") ?: "";
    if (strstr(origin, "http://") || strstr(origin, "https://")) net_reply(call, 200, NULL);
    else
        reply(call,
              status_new(TUFA_FAILED_PRECONDITION, "Origin header is missing in CORS preflight"));
}

/* ---- Elsewhere ---- */

static void reply_plainly(net_call *call, int status, const char *body) {
    text_add(&call->reply, body);
    net_reply(call, status, "text/plain");
}

static void serve_readiness(service *s, net_call *call) {
    if (s->is_draining) reply_plainly(call, 503, "draining\n");
    else if (!repository_is_ready(s->options.repository))
        reply_plainly(call, 503, "no model is available\n");
    else reply_plainly(call, 200, "ok\n");
}

static void serve_metrics(service *s, net_call *call) {
    metrics_write(s->options.metrics, &call->reply);
    net_reply(call, 200, "text/plain; version=0.0.4; charset=utf-8");
}

static void serve_api(service *s, net_call *call) {
    if (s->options.allows_cors) {
        net_add_header(call, "Access-Control-Allow-Origin", "*");
        net_add_header(call, "Access-Control-Allow-Methods", "POST, GET");
        net_add_header(call, "Access-Control-Allow-Headers", "Content-Type");
    }
    if (str_is(call->method, "OPTIONS")) serve_preflight(call);
    else serve_models(s, call);
}

void service_http(net_call *call, void *context) {
    service *s = context;
    str path = call->path;
    if (s->options.metrics_path && str_is(path, s->options.metrics_path)) serve_metrics(s, call);
    else if (take_prefix(&path, "/v1/")) serve_api(s, call);
    else if (is_get(call) && str_is(path, "/healthz")) reply_plainly(call, 200, "ok\n");
    else if (is_get(call) && str_is(path, "/readyz")) serve_readiness(s, call);
    else reply_plainly(call, 404, "Not found. Models are under /v1/models.\n");
}
