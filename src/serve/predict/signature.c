/* A model's signatures as clients know them. */
#include "serve/predict/signature.h"

#include "serve/schema/prediction.pb-c.h"
#include "wire/encode.h"
#include "wire/tensor_proto.h"

typedef Tensorflow__Serving__SignatureDefMap definitions;
typedef Tensorflow__SignatureDef definition;

signature *signature_named(const servable *s, str name) {
    name = signature_name_or_default(name);
    LIST_EACH(sig, &s->signatures)
        if (str_is(name, sig->facts.name)) return sig;
    return NULL;
}

void ports_list(const ports *p, text *out) {
    for (size_t i = 0; i < p->count; i++) text_printf(out, "%s%s", i ? "," : "", p->items[i].key);
}

static tufa_status *index_ports(ports *p, mem_arena *arena) {
    LIST_EACH(item, p) TRY(map_put(&p->by_key, arena, str_of(item->key), item));
    return NULL;
}

/* "x:0" and "x" are one name to TensorFlow Serving, where a .tflite file is concerned. */
static str without_index(const char *name) {
    const char *colon = strrchr(name, ':');
    return colon && str_to_uint(str_of(colon + 1), &(uint64_t){0})
               ? (str){name, (size_t)(colon - name)}
               : str_of(name);
}

/* A port that has only its tensor's name goes by the short form, unless that is another's too. */
static tufa_status *shorten_keys(ports *p, mem_arena *arena) {
    LIST_EACH(item, p) {
        str key = without_index(item->key);
        size_t holders = 0;
        if (strcmp(item->key, item->own.tensor)) continue;
        LIST_EACH(other, p) holders += str_equal(without_index(other->own.key), key);
        if (holders == 1) TRY_ALLOC(item->key = arena_copy(arena, key.data, key.size));
    }
    return NULL;
}

static tufa_status *read_ports(servable *s, size_t index, bool is_input, ports *out) {
    const tufa_signature *own = tufa_model_signature(s->model, index);
    out->count = is_input ? own->input_count : own->output_count;
    TRY_NEW(out->items, &s->arena, out->count);
    for (size_t i = 0; i < out->count; i++) {
        tooling_port described = tooling_describe_port(s->model, index, is_input, i);
        out->items[i] = (port){described.key, described};
    }
    return tooling_signature_defs(s->model).size ? NULL : shorten_keys(out, &s->arena);
}

static tufa_status *read_own(servable *s) {
    const tufa_signature *own;
    for (size_t i = 0; (own = tufa_model_signature(s->model, i)); i++) {
        signature sig = {.facts.name = own->name, .own_name = own->name, .method = METHOD_PREDICT};
        TRY(read_ports(s, i, true, &sig.inputs));
        TRY(read_ports(s, i, false, &sig.outputs));
        TRY(LIST_PUSH(&s->arena, &s->signatures, sig));
    }
    return NULL;
}

/* ---- Where the file has SignatureDefs ---- */

static tufa_status *pick_port(const ports *from, const char *key,
                              const Tensorflow__TensorInfo *info, ports *to) {
    const char *name =
        info && info->encoding_case == TENSORFLOW__TENSOR_INFO__ENCODING_NAME ? info->name : "";
    for (int is_exact = 1; is_exact >= 0; is_exact--)
        LIST_EACH(item, from) {
            if (!str_is(is_exact ? str_of(name) : without_index(name), item->own.tensor)) continue;
            to->items[to->count++] = (port){key, item->own};
            return NULL;
        }
    return status_invalid("\"%s\" names the tensor \"%s\", which is no input or output", key, name);
}

/* An old .tflite file has one signature of its own, and SignatureDefs that rename its ports. */
static tufa_status *add_renamed(servable *s, const signature *own, const char *name,
                                const definition *def) {
    signature sig = {.facts.name = name, .own_name = own->own_name, .is_renamed = true};
    TRY_NEW(sig.inputs.items, &s->arena, def->n_inputs);
    TRY_NEW(sig.outputs.items, &s->arena, def->n_outputs);
    for (size_t i = 0; i < def->n_inputs; i++)
        TRY(pick_port(&own->inputs, def->inputs[i]->key, def->inputs[i]->value, &sig.inputs));
    for (size_t i = 0; i < def->n_outputs; i++)
        TRY(pick_port(&own->outputs, def->outputs[i]->key, def->outputs[i]->value, &sig.outputs));
    return LIST_PUSH(&s->arena, &s->signatures, sig);
}

static tufa_status *apply_definitions(servable *s) {
    const definitions *defs;
    TRY(wire_decode(
        wire_over(&tensorflow__serving__signature_def_map__descriptor, s->signature_defs),
        &s->arena, &defs));
    const signature *renamed = tooling_is_lite(s->model) ? s->signatures.items : NULL;
    if (renamed) memset(&s->signatures, 0, sizeof s->signatures);
    for (size_t i = 0; i < defs->n_signature_def; i++) {
        const char *name = defs->signature_def[i]->key;
        const definition *def = defs->signature_def[i]->value;
        if (def && renamed) TRY(add_renamed(s, renamed, name, def), "signature \"%s\"", name);
        signature *sig = def ? signature_named(s, str_of(name)) : NULL;
        if (sig) sig->method = def->method_name;
    }
    return NULL;
}

/* ---- Where it has none ---- */

enum { ENTRY_KEY = 1, ENTRY_VALUE = 2 };
enum { INFO_NAME = 1, INFO_DTYPE = 2, INFO_SHAPE = 3 };
enum { DEF_INPUTS = 1, DEF_OUTPUTS = 2, DEF_METHOD = 3, MAP_DEFS = 1 };

static void put_ports(text *out, uint32_t number, const ports *p) {
    LIST_EACH(item, p) {
        size_t entry = wire_begin(out, number);
        wire_put_string(out, ENTRY_KEY, str_of(item->key));
        size_t info = wire_begin(out, ENTRY_VALUE);
        wire_put_string(out, INFO_NAME, str_of(item->own.tensor));
        wire_put_int(out, INFO_DTYPE, item->own.dtype);
        size_t shape = wire_begin(out, INFO_SHAPE);
        wire_put_shape(out, &item->own.declared);
        wire_end(out, shape), wire_end(out, info), wire_end(out, entry);
    }
}

static tufa_status *make_definitions(servable *s) {
    text out = {0};
    LIST_EACH(sig, &s->signatures) {
        size_t entry = wire_begin(&out, MAP_DEFS);
        wire_put_string(&out, ENTRY_KEY, str_of(sig->facts.name));
        size_t def = wire_begin(&out, ENTRY_VALUE);
        put_ports(&out, DEF_INPUTS, &sig->inputs);
        put_ports(&out, DEF_OUTPUTS, &sig->outputs);
        wire_put_string(&out, DEF_METHOD, str_of(sig->method));
        wire_end(&out, def), wire_end(&out, entry);
    }
    return wire_finish(&out, &s->arena, &s->signature_defs);
}

tufa_status *signatures_read(servable *s) {
    s->signature_defs = tooling_signature_defs(s->model);
    TRY(read_own(s));
    TRY(s->signature_defs.size ? apply_definitions(s) : make_definitions(s));
    LIST_EACH(sig, &s->signatures) {
        sig->servable = s;
        TRY(index_ports(&sig->inputs, &s->arena));
        TRY(index_ports(&sig->outputs, &s->arena));
    }
    return NULL;
}
