#include "wire/checkpoint.h"

#include "base/crc32c.h"
#include "base/file.h"
#include "tensor/walk.h"
#include "tensor/weight.h"
#include "wire/table.h"
#include "wire/tensor_proto.h"

enum { READ_CHUNK = 256 << 10 }; /* checksummed while it is still in the cache */

struct checkpoint {
    object base;
    mem_arena arena;
    const char *index_path;
    map entries; /* to encoded BundleEntry messages */
    LIST(file *) shards;
    uint64_t size; /* of them all */
};

static void checkpoint_destroy(object *self) {
    arena_free(&((checkpoint *)self)->arena);
    mem_free(self);
}

const object_class checkpoint_class = {"checkpoint", checkpoint_destroy};

/* ---- Opening ---- */

/* The checkpoint holds the file. */
static tufa_status *open_file(checkpoint *c, const char *folder, const char *path, file **out) {
    TRY_ALLOC(path);
    TRY(file_open_within(folder, path, out));
    tufa_status *error = arena_hold(&c->arena, *out);
    object_release(*out);
    return error ? error : file_refuse_lfs_pointer(*out);
}

static tufa_status *decode_entry(const checkpoint *c, str key,
                                 const ProtobufCMessageDescriptor *type, mem_arena *arena,
                                 void *out) {
    const str *encoded = map_get(&c->entries, key);
    if (!encoded) RETURN_MADE(status_new(TUFA_NOT_FOUND, "%s has no such entry", c->index_path));
    TRY(wire_decode(wire_over(type, *encoded), arena, out), "%s", c->index_path);
    return NULL;
}

static tufa_status *load(checkpoint *c, const char *folder, const char *prefix) {
    file *f;
    str contents;
    c->index_path = checkpoint_index_path(&c->arena, prefix);
    TRY(open_file(c, folder, c->index_path, &f));
    TRY(file_read_all(f, &c->arena, &contents));
    TRY(table_read(contents, &c->arena, &c->entries), "%s", c->index_path);
    Tf__BundleHeader *header;
    TRY(decode_entry(c, str_of(""), &tf__bundle_header__descriptor, &c->arena, &header), "header");
    if (header->endianness)
        return status_unimplemented("%s was written on a big-endian machine", c->index_path);
    for (int i = 0; i < header->num_shards; i++) {
        char *path = checkpoint_shard_path(&c->arena, prefix, i, header->num_shards);
        TRY(open_file(c, folder, path, &f));
        TRY(LIST_PUSH(&c->arena, &c->shards, f));
        c->size += f->size;
    }
    return NULL;
}

tufa_status *checkpoint_open(const char *folder, const char *prefix, checkpoint **out) {
    checkpoint *c;
    TRY_ALLOC(*out = c = mem_zalloc(sizeof *c));
    object_init(&c->base, &checkpoint_class);
    tufa_status *error = load(c, folder, prefix);
    if (error) {
        object_release(c);
        *out = NULL;
    }
    return error;
}

/* ---- Reading ---- */

/* A box of a tensor, stored in one run of bytes. */
typedef struct {
    const file *shard;
    uint64_t offset, size;
    uint32_t checksum;
    checkpoint_part box;
} piece;

typedef struct {
    weight_source base;
    mem_arena arena; /* holds the checkpoint and the budget */
    mem_budget *budget;
    const char *key;
    tufa_dtype dtype;
    checkpoint_part wanted;
    LIST(piece) pieces;
    uint64_t size; /* of them all */
} stored_tensor;

static void stored_destroy(object *self) {
    arena_free(&((stored_tensor *)self)->arena);
    mem_free(self);
}

static const object_class stored_class = {"stored tensor", stored_destroy};

static tufa_status *read_plain(const piece *p, const tensor *into, uint32_t *crc) {
    for (size_t done = 0, size; done < p->size; done += size) {
        char *chunk = (char *)into->data + done;
        size = (size_t)int_min((int64_t)(p->size - done), READ_CHUNK);
        TRY(file_read_at(p->shard, p->offset + done, chunk, size));
        *crc = crc32c_extend(*crc, chunk, size);
    }
    wire_normalize_bools(into);
    return NULL;
}

/* The lengths as varints, their checksum, and the strings. Checksums see fixed-size lengths. */
static tufa_status *read_strings(const piece *p, mem_arena *scratch, const tensor *into,
                                 uint32_t *crc) {
    char *data;
    TRY_NEW(data, scratch, p->size);
    TRY(file_read_at(p->shard, p->offset, data, p->size));
    bytes_reader r = bytes_over((str){data, p->size});
    str *strings = into->data;
    uint64_t number;
    for (int64_t i = 0; i < into->count; i++) {
        TRY(bytes_varint(&r, &number));
        *crc = crc32c_extend(*crc, &number, number <= UINT32_MAX ? 4 : 8);
        strings[i].size = number;
    }
    *crc = crc32c_extend(*crc, bytes_rest(&r).data, bytes_left(&r));
    TRY(bytes_fixed(&r, 4, &number));
    for (int64_t i = 0; i < into->count; i++) TRY(bytes_take(&r, strings[i].size, &strings[i]));
    return NULL;
}

static tufa_status *read_piece(const piece *p, mem_arena *scratch, const tensor *into) {
    uint32_t crc = 0;
    if (into->dtype == TUFA_STRING) TRY(read_strings(p, scratch, into, &crc), "%s", p->shard->path);
    else TRY(read_plain(p, into, &crc));
    if (crc32c_mask(crc) == p->checksum) return NULL;
    return status_corrupt("%s: the checksum does not match: the file is corrupt", p->shard->path);
}

static checkpoint_part overlap(const checkpoint_part *a, const checkpoint_part *b) {
    checkpoint_part both = *a;
    for (int i = 0; i < a->size.rank; i++) {
        int64_t end = int_min(a->start[i] + a->size.dims[i], b->start[i] + b->size.dims[i]);
        both.start[i] = int_max(a->start[i], b->start[i]);
        both.size.dims[i] = int_max(end - both.start[i], 0);
    }
    return both;
}

/* Where `inner` begins in the tensor that holds `box`, and that tensor's strides. */
static void *locate(const tensor *t, const checkpoint_part *box, const checkpoint_part *inner,
                    int64_t *strides) {
    int64_t first = 0;
    shape_strides(&box->size, strides);
    for (int i = 0; i < box->size.rank; i++)
        first += (inner->start[i] - box->start[i]) * strides[i];
    return tensor_at(t, first);
}

static tufa_status *place_piece(const stored_tensor *s, const piece *p, mem_arena *scratch,
                                const tensor *into) {
    tensor part = {0};
    TRY(tensor_alloc(s->budget, s->dtype, &p->box.size, &part));
    tufa_status *error = read_piece(p, scratch, &part);
    if (!error) {
        checkpoint_part both = overlap(&s->wanted, &p->box);
        int64_t to_strides[LIMIT_RANK], from_strides[LIMIT_RANK];
        void *to = locate(into, &s->wanted, &both, to_strides);
        const void *from = locate(&part, &p->box, &both, from_strides);
        walk_copy(&both.size, dtype_size(s->dtype), to, to_strides, from, from_strides);
    }
    tensor_release(&part);
    return error;
}

static tufa_status *assemble(const stored_tensor *s, mem_arena *scratch, const tensor *into) {
    if (dtype_in(s->dtype, DTYPES_OBJECT))
        return status_unimplemented("a stored %s is not supported", dtype_name(s->dtype));
    if (s->pieces.count == 1 && shape_same(&s->pieces.items->box.size, &into->shape)) {
        TRY(read_piece(s->pieces.items, scratch, into));
    } else {
        tensor_zero(into); /* overlapping pieces could leave a gap */
        LIST_EACH(p, &s->pieces) TRY(place_piece(s, p, scratch, into));
    }
    return tensor_seal(into);
}

static tufa_status *stored_read(const weight_source *self, const tensor *into) {
    const stored_tensor *s = (const stored_tensor *)self;
    mem_arena scratch = {0};
    tufa_status *error = assemble(s, &scratch, into);
    arena_free(&scratch);
    return error ? status_wrap(error, "reading \"%s\"", s->key) : NULL;
}

/* ---- Finding a tensor's pieces ---- */

static tufa_status *add_piece(stored_tensor *s, const checkpoint *c, const Tf__BundleEntry *entry,
                              const checkpoint_part *box) {
    tensor like = tensor_borrow(s->dtype, box->size, NULL);
    piece p = {NULL, (uint64_t)entry->offset, (uint64_t)entry->size, entry->crc32c, *box};
    bool fits =
        s->dtype == TUFA_STRING ? (uint64_t)like.count <= p.size : tensor_bytes(&like) == p.size;
    if (!fits || (size_t)entry->shard_id >= c->shards.count)
        return status_corrupt("%s gives a wrong size or shard", c->index_path);
    p.shard = c->shards.items[entry->shard_id];
    TRY(file_check_range(p.shard, p.offset, p.size));
    if ((s->size += p.size) > c->size)
        return status_corrupt("%s: the slices share their bytes", c->index_path);
    return LIST_PUSH(&s->arena, &s->pieces, p);
}

static bool box_of_slice(const Tf__Slice *slice, checkpoint_part *box) {
    if (slice->n_extent != (size_t)box->whole.rank) return false;
    for (int i = 0; i < box->whole.rank; i++) {
        box->start[i] = slice->extent[i]->start;
        if (slice->extent[i]->has_case) box->size.dims[i] = slice->extent[i]->length;
    }
    return checkpoint_part_fits(box);
}

static tufa_status *add_slices(stored_tensor *s, const checkpoint *c, str name,
                               const Tf__BundleEntry *entry, mem_arena *scratch) {
    int64_t missing = shape_count(&s->wanted.size);
    for (size_t i = 0; i < entry->n_slices && missing >= 0; i++) {
        checkpoint_part box = {.whole = s->wanted.whole, .size = s->wanted.whole};
        if (!box_of_slice(entry->slices[i], &box))
            return status_corrupt("%s: a slice lies outside its tensor", c->index_path);
        checkpoint_part both = overlap(&s->wanted, &box);
        if (!shape_count(&both.size)) continue;
        missing -= shape_count(&both.size);
        text key = {0};
        checkpoint_slice_key(&key, name, entry->slices[i]);
        Tf__BundleEntry *stored;
        tufa_status *error = text_status(&key);
        if (!error)
            error = decode_entry(c, text_str(&key), entry->base.descriptor, scratch, &stored);
        text_free(&key);
        TRY(error, "slice %zu", i);
        TRY(add_piece(s, c, stored, &box));
    }
    return missing ? status_corrupt("%s: the slices do not cover the tensor", c->index_path) : NULL;
}

static tufa_status *describe(stored_tensor *s, checkpoint *c, str key, const checkpoint_part *part,
                             mem_arena *scratch) {
    TRY(arena_hold(&s->arena, c));
    TRY(arena_hold(&s->arena, s->budget));
    TRY_ALLOC(s->key = arena_copy(&s->arena, key.data, key.size));
    Tf__BundleEntry *entry;
    checkpoint_part all = {0};
    TRY(decode_entry(c, key, &tf__bundle_entry__descriptor, scratch, &entry));
    TRY(wire_dtype(entry->dtype, &s->dtype));
    TRY(wire_shape(entry->shape, &all.whole));
    REQUIRE(shape_is_static(&all.whole), "its shape is %s", SHAPE_TEXT(&all.whole));
    TRY(shape_check(&all.whole));
    all.size = all.whole;
    s->wanted = part ? *part : all;
    REQUIRE(shape_same(&s->wanted.whole, &all.whole), "its shape is %s, but the model expects %s",
            SHAPE_TEXT(&all.whole), SHAPE_TEXT(&s->wanted.whole));
    REQUIRE(checkpoint_part_fits(&s->wanted), "the slice lies outside its shape %s",
            SHAPE_TEXT(&all.whole));
    if (dtype_in(s->dtype, DTYPES_OBJECT)) return NULL; /* refused only if it is read */
    if (entry->n_slices) return add_slices(s, c, key, entry, scratch);
    return shape_count(&s->wanted.size) ? add_piece(s, c, entry, &all) : NULL;
}

tufa_status *checkpoint_tensor(checkpoint *c, str key, const checkpoint_part *part,
                               mem_budget *budget, tensor *out) {
    stored_tensor *s;
    TRY_ALLOC(s = mem_zalloc(sizeof *s));
    object_init(&s->base.base, &stored_class);
    s->base.read = stored_read;
    s->budget = budget;
    mem_arena scratch = {0};
    tufa_status *error = describe(s, c, key, part, &scratch);
    if (!error) error = weight_defer(budget, &s->base, s->dtype, &s->wanted.size, out);
    arena_free(&scratch);
    object_release(s);
    return error ? status_wrap(error, "checkpoint tensor \"%.*s\"", STR_ARGS(key)) : NULL;
}
