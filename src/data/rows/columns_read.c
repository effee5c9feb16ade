/* From a record's cells to a field's values. */
#include "data/example.h"
#include "data/rows/columns.h"

void row_scratch_free(row_scratch *scratch) {
    arena_free(&scratch->arena);
    sheet_cells_free(&scratch->cells);
    mem_free(scratch->feature.data);
    text_free(&scratch->example);
}

static tufa_status *blame(const sheet *s, int64_t place, tufa_status *error) {
    if (!error) return NULL;
    str name = s->columns.items[place];
    if (s->takes_any_name) return status_wrap(error, "\"%.*s\"", STR_ARGS(name));
    if (name.size)
        return status_wrap(error, "column %" PRId64 " (\"%.*s\")", place + 1, STR_ARGS(name));
    return s->columns.count > 1 ? status_wrap(error, "column %" PRId64, place + 1) : error;
}

static bool is_single(const field *f) {
    return !f->shape.rank || (f->shape.rank == 1 && f->shape.dims[0] == 1);
}

static tufa_status *check_shape(const field *f, const tensor_shape *given, field_values *out) {
    bool is_any_list = f->role == FIELD_FEATURE && f->shape.rank == 1 && f->shape.dims[0] < 0;
    if (is_any_list ? given->rank <= 1 : !given->rank && is_single(f)) return NULL;
    REQUIRE(field_fits(&f->shape, given, &out->shape),
            "it gives %" PRId64 " value%s, of shape %s, but \"%s\" takes %s from each row",
            shape_count(given), shape_count(given) == 1 ? "" : "s", SHAPE_TEXT(given), f->name,
            f->shape.rank ? SHAPE_TEXT(&f->shape) : "one");
    return NULL;
}

/* The fill stands for each value of a list that is missing. */
static tufa_status *read_one_column(const cell_reader *r, const cell *c) {
    const field *f = r->field;
    tensor_shape given;
    TRY(cell_read(r, c, &given));
    if (!f->fill || !cell_is_missing(c, f->dtype) || !shape_is_static(&f->shape))
        return check_shape(f, &given, r->out);
    for (int64_t i = shape_count(&f->shape); i > 1; i--) TRY(cell_read(r, c, &given));
    return NULL;
}

static tufa_status *read_values(const row_cells *row, const field *f, const binding *b,
                                field_values *out) {
    cell_reader r = {f, row->sheet->mark, &row->scratch->arena, out};
    const int64_t *places = b->columns.items;
    if (b->columns.count == 1 && is_single(f) && cell_read_plain(&r, &row->cells[*places]))
        return NULL;
    if (b->columns.count == 1)
        return blame(row->sheet, *places, read_one_column(&r, &row->cells[*places]));
    LIST_EACH(place, &b->columns) {
        tensor_shape given;
        if (cell_read_plain(&r, &row->cells[*place])) continue;
        TRY(blame(row->sheet, *place, cell_read(&r, &row->cells[*place], &given)));
        if (given.rank)
            return blame(row->sheet, *place, status_invalid("it has a list, not one value"));
    }
    return check_shape(f, &SHAPE((int64_t)b->columns.count), out);
}

/* Such a feature is left out, so that the model's own default holds. */
static bool is_left_out(const row_cells *row, const field *f, const binding *b) {
    if (!f->is_optional || (f->fill && b->columns.count)) return false;
    LIST_EACH(place, &b->columns) {
        const cell *c = &row->cells[*place];
        bool is_empty = !c->text.size && row->sheet->format == &sheet_csv;
        if (!is_empty && !cell_is_missing(c, f->dtype)) return false;
    }
    return true;
}

static tufa_status *read_example(const row_cells *row, const field *input, const binding *b,
                                 field_values *out) {
    field_values *values = &row->scratch->feature;
    text *features = &row->scratch->example;
    features->size = 0;
    for (size_t i = 0; i < input->feature_count; i++) {
        const field *f = &input->features[i];
        if (is_left_out(row, f, &b->features[i])) continue;
        values->size = 0;
        TRY(read_values(row, f, &b->features[i], values));
        example_put(features, str_of(f->name), f->dtype, values->data,
                    values->size / dtype_size(f->dtype));
    }
    str record;
    TRY(example_finish(features, &row->scratch->arena, &record));
    return field_add_string(out, record);
}

tufa_status *columns_read(const row_cells *row, const field *f, const binding *b,
                          field_values *out) {
    if (b->features) return read_example(row, f, b, out);
    if (f->role != FIELD_KEPT) return f->is_unfed ? NULL : read_values(row, f, b, out);
    str kept;
    int64_t place = b->columns.items[0];
    TRY(blame(row->sheet, place,
              cell_as_string(&row->cells[place], row->keeps_json, &row->scratch->arena, &kept)));
    return field_add_string(out, kept);
}
