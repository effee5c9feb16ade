#include "data/results/ranking.h"

#include <math.h>

#include "base/sort.h"
#include "data/stream.h"
#include "data/utf8.h"
#include "tensor/element.h"

static tufa_status *read_labels(stream **in, mem_arena *arena, ranking *out) {
    str rest, line;
    TRY(stream_open(out->labels_path, in));
    TRY(stream_as_text(in));
    TRY(stream_peek_all(*in, &rest));
    TRY_ALLOC(rest.data = arena_copy(arena, rest.data, rest.size));
    if (!utf8_is_valid(rest)) TRY(utf8_from_legacy(arena, &rest));
    while (rest.size && strchr("\r\n", rest.data[rest.size - 1])) rest.size--;
    while (str_next(&rest, '\n', &line)) {
        if (str_ends_with(line, str_of("\r"))) line.size--;
        TRY(LIST_PUSH(arena, &out->labels, line));
    }
    REQUIRE(out->labels.count, "it is empty, and should have a class's name on each line");
    return NULL;
}

tufa_status *ranking_read_labels(const char *path, mem_arena *arena, ranking *out) {
    stream *in = NULL;
    out->labels_path = path;
    tufa_status *error = read_labels(&in, arena, out);
    stream_close(in);
    return error ? status_wrap(error, "%s", path) : NULL;
}

/* The length of a row that is a vector, whatever axes of one it has; or 0. */
static int64_t classes_of(const result_column *c) {
    int64_t count = shape_count(&c->shape);
    for (int axis = 0; axis < c->shape.rank && count > 1; axis++)
        if (c->shape.dims[axis] == count) return count;
    return 0;
}

/* Wide integers are ids, but a quantized model's scores are bytes. */
static bool holds_scores(const ranking *r, const result_column *c) {
    bool is_score = dtype_in(c->dtype, DTYPES_FLOAT | DTYPES_QUANTIZED | DTYPE(U8) | DTYPE(I8));
    int64_t classes = classes_of(c);
    return is_score && classes && (!r->labels.count || classes == (int64_t)r->labels.count);
}

static tufa_status *refuse(const ranking *r, const result_columns *columns) {
    text message = {0};
    if (!r->labels.count) text_add(&message, "--top needs an output with a score for each class");
    else
        text_printf(&message, "%s has %zu labels, but no output has as many scores", r->labels_path,
                    r->labels.count);
    LIST_EACH(c, columns)
        if (c->dtype != TUFA_STRING)
            text_printf(&message, "; \"%s\" has %" PRId64 " for each row", c->name,
                        shape_count(&c->shape));
    return text_to_error(&message, TUFA_INVALID_ARGUMENT);
}

/* Of equal scores the first wins, as in TensorFlow; NaN comes last. */
static bool is_higher(const void *scores, int64_t a, int64_t b) {
    double first = ((const double *)scores)[a], second = ((const double *)scores)[b];
    return first > second || (isnan(second) && !isnan(first));
}

/* A short list is kept in order in one pass. */
static tufa_status *find_best(const double *scores, int64_t classes, int64_t top, mem_arena *arena,
                              int64_t **best) {
    enum { SHORT = 32 };
    if (top > SHORT) return sort_order(classes, is_higher, scores, arena, best);
    TRY_NEW(*best, arena, top + 1);
    for (int64_t i = 0; i < classes; i++) {
        int64_t at = int_min(i, top);
        for (; at && is_higher(scores, i, (*best)[at - 1]); at--) (*best)[at] = (*best)[at - 1];
        (*best)[at] = i;
    }
    return NULL;
}

typedef struct {
    const ranking *ranking;
    const result_column *names; /* the model's own, or NULL */
    bool has_several; /* vectors of scores */
    int64_t rows;
    mem_arena *arena;
    result_columns *out;
} ranker;

static tufa_status *add_column(const ranker *k, const result_column *scores, const char *kind,
                               int64_t place, tufa_dtype dtype) {
    result_column column = {.dtype = dtype};
    TRY_ALLOC(column.name =
                  arena_printf(k->arena, "%s%s%s_%" PRId64, k->has_several ? scores->name : "",
                               k->has_several ? "_" : "", kind, place + 1));
    TRY_ALLOC(column.data = arena_alloc(k->arena, (size_t)k->rows, dtype_size(dtype)));
    return LIST_PUSH(k->arena, k->out, column);
}

static void store(const result_column *to, int64_t row, const void *from, int64_t element) {
    size_t size = dtype_size(to->dtype);
    memcpy((char *)to->data + row * size, (const char *)from + element * size, size);
}

static tufa_status *add_best(const ranker *k, const result_column *c) {
    int64_t classes = classes_of(c), top = int_min(k->ranking->top, classes), *best;
    const str *labels = k->ranking->labels.items;
    const result_column *names = k->names && classes_of(k->names) == classes ? k->names : NULL;
    for (int64_t place = 0; place < top; place++) {
        TRY(add_column(k, c, "label", place, labels || names ? TUFA_STRING : TUFA_I64));
        TRY(add_column(k, c, "score", place, c->dtype));
    }
    const result_column *pairs = k->out->items + k->out->count - 2 * top;
    tensor all = tensor_borrow(c->dtype, SHAPE_SCALAR, c->data);
    double *scores;
    TRY_NEW(scores, k->arena, classes);
    for (int64_t row = 0; row < k->rows; row++) {
        int64_t first = c->is_shared ? 0 : row * classes;
        tensor_load_reals(&all, first, classes, scores);
        TRY(find_best(scores, classes, top, k->arena, &best));
        for (int64_t place = 0; place < top; place++) {
            const result_column *label = &pairs[2 * place];
            if (labels) store(label, row, labels, best[place]);
            else if (!names) store(label, row, best, place);
            else
                store(label, row, names->data,
                      (names->is_shared ? 0 : row * classes) + best[place]);
            store(label + 1, row, c->data, first + best[place]);
        }
    }
    return NULL;
}

/* A vector with an item for each class, such as their ids, says nothing once they are ranked. */
static bool lists_classes(const ranking *r, const result_columns *columns, const result_column *c) {
    LIST_EACH(other, columns)
        if (holds_scores(r, other) && classes_of(other) == classes_of(c)) return true;
    return false;
}

tufa_status *ranking_apply(const ranking *r, const result_columns *columns, int64_t rows,
                           mem_arena *arena, result_columns *out) {
    ranker k = {.ranking = r, .rows = rows, .arena = arena, .out = out};
    size_t vectors = 0;
    LIST_EACH(c, columns) {
        vectors += holds_scores(r, c);
        if (!k.names && c->dtype == TUFA_STRING && lists_classes(r, columns, c)) k.names = c;
    }
    if (!vectors && (r->top || r->labels.count)) return refuse(r, columns);
    k.has_several = vectors > 1;
    LIST_EACH(c, columns) {
        result_column copy = *c;
        if (holds_scores(r, c)) copy.labels = r->labels.items;
        if (r->top && holds_scores(r, c)) TRY(add_best(&k, c));
        else if (!r->top || !lists_classes(r, columns, c)) TRY(LIST_PUSH(arena, out, copy));
    }
    return NULL;
}
