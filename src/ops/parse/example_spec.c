#include "ops/parse/example_spec.h"

/* The ops name their arguments alike, after a prefix that tells the part. */
typedef struct {
    const op_def *def;
    const example_attrs *attrs;
    example_part part;
} part_view;

static const example_part_attrs *attrs_of(const part_view *v) {
    return v->part == EXAMPLE_FEATURES ? &v->attrs->features : &v->attrs->lists;
}

typedef struct {
    int first, count; /* -1 and 0 if there is no such argument */
} arg_span;

static arg_span find_arg(const part_view *v, const op_args *args, const char *suffix) {
    for (int i = 0, first = 0; i < args->count; i++) {
        str name = str_of(args->args[i].name);
        int count = (int)op_arg_length(&args->args[i], v->attrs, 0);
        if (str_ends_with(name, str_of(suffix)) &&
            str_starts_with(name, str_of("feature_list_")) == (v->part == EXAMPLE_FEATURE_LISTS))
            return (arg_span){first, count};
        first += count;
    }
    return (arg_span){-1, 0};
}

static int find_result(const part_view *v, const char *suffix) {
    return find_arg(v, &v->def->outputs, suffix).first;
}

static attr_dtypes dtypes_of(const part_view *v, feature_kind kind) {
    const example_part_attrs *attrs = attrs_of(v);
    return kind == FEATURE_SPARSE  ? attrs->sparse_types
           : kind == FEATURE_DENSE ? attrs->dense_types
                                   : attrs->ragged_value_types;
}

/* Those of the first feature of a kind. The others' follow each. */
static feature_results first_results(const part_view *v, feature_kind kind) {
    feature_results r = {-1, -1, -1, -1, -1};
    if (kind == FEATURE_SPARSE) {
        r.values = find_result(v, "sparse_values");
        r.indices = find_result(v, "sparse_indices");
        r.shape = find_result(v, "sparse_shapes");
    } else if (kind == FEATURE_DENSE) {
        r.values = find_result(v, "dense_values");
        r.steps = find_result(v, "dense_lengths");
    } else {
        r.values = find_result(v, "ragged_values");
        r.value_splits =
            find_result(v, v->part == EXAMPLE_FEATURES ? "row_splits" : "inner_splits");
        r.steps = find_result(v, "outer_splits");
    }
    return r;
}

static int moved(int position, int64_t by) { return position < 0 ? -1 : position + (int)by; }

/* All but what comes from operands. */
static example_feature feature_at(const part_view *v, feature_kind kind, feature_results first,
                                  int64_t i) {
    return (example_feature){
        .part = v->part,
        .kind = kind,
        .dtype = dtypes_of(v, kind).items[i],
        .shape = kind == FEATURE_DENSE ? &attrs_of(v)->dense_shapes.items[i] : NULL,
        .results = {moved(first.values, i), moved(first.indices, i), moved(first.shape, i),
                    moved(first.value_splits, i), moved(first.steps, i)},
    };
}

/* ---- Shapes ---- */

static tufa_status *check_dense_shape(const example_feature *f) {
    tensor_shape fixed = *f->shape;
    if (f->part == EXAMPLE_FEATURES && feature_varies(f)) shape_remove(&fixed, 0);
    REQUIRE(shape_is_static(&fixed), "a dense feature cannot have shape %s", SHAPE_TEXT(f->shape));
    return shape_check(&fixed);
}

static tufa_status *set_shapes(const op_types *t, const example_feature *f) {
    const tensor_shape *batch = &t->in[0].shape;
    const feature_results *r = &f->results;
    bool is_list = f->part == EXAMPLE_FEATURE_LISTS;
    if (f->kind == FEATURE_DENSE) TRY(check_dense_shape(f));
    if (batch->rank == RANK_UNKNOWN) return NULL;
    if (f->kind == FEATURE_SPARSE) {
        t->out[r->indices].shape = SHAPE(DIM_UNKNOWN, batch->rank + is_list + 1);
        t->out[r->shape].shape = SHAPE(batch->rank + is_list + 1);
    } else if (f->kind == FEATURE_DENSE) {
        tensor_shape *shape = &t->out[r->values].shape;
        *shape = *batch;
        if (r->steps >= 0) t->out[r->steps].shape = *batch;
        if (is_list) TRY(shape_append(shape, DIM_UNKNOWN));
        TRY(shape_append_range(shape, f->shape, 0, f->shape->rank));
    } else if (batch->rank) {
        t->out[is_list ? r->steps : r->value_splits].shape = SHAPE(dim_add(batch->dims[0], 1));
    }
    return NULL;
}

tufa_status *example_shape(const op_types *t) {
    REQUIRE(t->in[0].shape.rank <= 1, "serialized has shape %s, but must be a scalar or vector",
            SHAPE_TEXT(&t->in[0].shape));
    for (part_view v = {t->def, t->attrs, EXAMPLE_FEATURES}; v.part <= EXAMPLE_FEATURE_LISTS;
         v.part++) {
        const example_part_attrs *attrs = attrs_of(&v);
        REQUIRE(attrs->dense_shapes.count == attrs->dense_types.count &&
                    attrs->ragged_split_types.count == attrs->ragged_value_types.count,
                "the lists of dtypes and shapes differ in length");
        for (feature_kind kind = FEATURE_SPARSE; kind <= FEATURE_RAGGED; kind++) {
            if (!dtypes_of(&v, kind).count) continue;
            feature_results first = first_results(&v, kind);
            for (int64_t i = 0; i < dtypes_of(&v, kind).count; i++) {
                example_feature f = feature_at(&v, kind, first, i);
                TRY(set_shapes(t, &f));
            }
        }
    }
    return NULL;
}

/* ---- Operands ---- */

/* Keys are an attribute, a vector, or a list of scalars. */
static tufa_status *set_keys(const part_view *v, feature_kind kind, const tensor *in,
                             example_feature *features) {
    static const char *const names[] = {"sparse_keys", "dense_keys", "ragged_keys"};
    arg_span span = find_arg(v, &v->def->inputs, names[kind]);
    attr_strings keys = kind == FEATURE_SPARSE ? attrs_of(v)->sparse_keys : attrs_of(v)->dense_keys;
    if (span.count == 1) keys = (attr_strings){in[span.first].count, in[span.first].data};
    int64_t count = span.count > 1 ? span.count : keys.count;
    REQUIRE(count == dtypes_of(v, kind).count, "there are %" PRId64 " %s for %" PRId64 " dtypes",
            count, names[kind], dtypes_of(v, kind).count);
    for (int64_t i = 0; i < count; i++)
        features[i].key = span.count > 1 ? *(const str *)in[span.first + i].data : keys.items[i];
    return NULL;
}

static tufa_status *set_fallbacks(const part_view *v, const tensor *in, example_feature *features) {
    arg_span span = find_arg(v, &v->def->inputs, "dense_defaults");
    for (int i = 0; i < span.count; i++) {
        example_feature *f = &features[i];
        f->fallback = &in[span.first + i];
        REQUIRE(feature_varies(f)
                    ? f->fallback->count == 1
                    : !f->fallback->count || shape_same(&f->fallback->shape, f->shape),
                "feature \"%.*s\" of shape %s cannot have a default of shape %s", STR_ARGS(f->key),
                SHAPE_TEXT(f->shape), SHAPE_TEXT(&f->fallback->shape));
    }
    return NULL;
}

/* The lists that may be missing are given by name, or by a flag for each. */
static tufa_status *set_optional(const part_view *v, const tensor *in, mem_arena *arena,
                                 example_feature *features) {
    arg_span span = find_arg(v, &v->def->inputs, "missing_assumed_empty");
    const tensor *given = span.count ? &in[span.first] : NULL;
    int64_t count = attrs_of(v)->dense_types.count;
    if (given && given->dtype == TUFA_BOOL) {
        REQUIRE(given->count == count, "there must be a flag for each dense feature list");
        for (int64_t i = 0; i < count; i++) features[i].optional = tensor_int(given, i);
        return NULL;
    }
    attr_strings names =
        given ? (attr_strings){given->count, given->data} : v->attrs->optional_lists;
    map named = {0};
    for (int64_t i = 0; i < names.count; i++) TRY(map_put(&named, arena, names.items[i], features));
    for (int64_t i = 0; i < count; i++) features[i].optional = map_get(&named, features[i].key);
    return NULL;
}

static tufa_status *add_features(const part_view *v, feature_kind kind, const tensor *in,
                                 mem_arena *arena, example_spec *spec) {
    example_feature *features = spec->items + spec->count;
    feature_results first = first_results(v, kind);
    for (int64_t i = 0; i < dtypes_of(v, kind).count; i++)
        spec->items[spec->count++] = feature_at(v, kind, first, i);
    TRY(set_keys(v, kind, in, features));
    if (kind != FEATURE_DENSE) return NULL;
    return v->part == EXAMPLE_FEATURES ? set_fallbacks(v, in, features)
                                       : set_optional(v, in, arena, features);
}

static int64_t count_features(const example_part_attrs *attrs) {
    return attrs->sparse_types.count + attrs->dense_types.count + attrs->ragged_value_types.count;
}

tufa_status *example_spec_of(const op_def *def, const example_attrs *attrs, const tensor *in,
                             mem_arena *arena, example_spec *out) {
    *out = (example_spec){0};
    TRY_NEW(out->items, arena, count_features(&attrs->features) + count_features(&attrs->lists));
    for (part_view v = {def, attrs, EXAMPLE_FEATURES}; v.part <= EXAMPLE_FEATURE_LISTS; v.part++)
        for (feature_kind kind = FEATURE_SPARSE; kind <= FEATURE_RAGGED; kind++)
            if (dtypes_of(&v, kind).count) TRY(add_features(&v, kind, in, arena, out));
    return NULL;
}

tufa_status *example_spec_of_op(const ir_op *op, mem_arena *arena, example_spec *out) {
    *out = (example_spec){0};
    tensor *in;
    TRY_NEW(in, arena, op->in_count);
    for (int i = 1; i < op->in_count; i++) {
        const ir_type *type = &op->in[i]->type;
        bool is_key = str_ends_with(str_of(ir_operand_arg(op, i)->name), str_of("keys"));
        REQUIRE(is_key ? type->value != NULL : shape_is_static(&type->shape),
                "its features are not known until it runs");
        in[i] = type->value ? *type->value : tensor_borrow(type->dtype, type->shape, NULL);
    }
    return example_spec_of(op->def, op->attrs, in, arena, out);
}
