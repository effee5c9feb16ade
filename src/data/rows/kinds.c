/* Telling what a file holds. */
#include "base/file.h"
#include "data/image.h"
#include "data/npy.h"
#include "data/rows/paths.h"
#include "data/rows/sheet.h"
#include "data/tfrecord.h"
#include "data/zip.h"

/* Pictures and sound that cannot be decoded are listed too, so that they are not passed over. */
static const char *const extensions[] = {
    [KIND_CSV] = "csv tsv tab psv",
    [KIND_JSON] = "json jsonl ndjson",
    [KIND_TFRECORD] = "tfrecord tfrecords tfrec tfr",
    [KIND_PICTURE] = "jpg jpeg jpe jfif png gif bmp webp heic avif tif tiff",
    [KIND_SOUND] = "wav wave mp3 flac ogg m4a",
    [KIND_ARRAYS] = "npy npz",
    [KIND_FOREIGN] = "parquet xlsx xls ods feather",
};

data_kind paths_kind_by_name(const char *path) {
    str name = str_of(strrchr(path, '/') ?: path);
    if (str_ends_with(name, str_of(".gz"))) name.size -= 3;
    const char *dot = memrchr(name.data, '.', name.size), *end = name.data + name.size;
    char lower[12];
    size_t size = 0;
    for (; dot && ++dot < end && *dot != '-' && size < sizeof lower; size++)
        lower[size] = (char)(*dot >= 'A' && *dot <= 'Z' ? *dot | 0x20 : *dot);
    for (data_kind kind = 0; kind < COUNT_OF(extensions); kind++)
        if (extensions[kind] && str_find_word(extensions[kind], (str){lower, size}) >= 0)
            return kind;
    return KIND_UNKNOWN;
}

#define TO_CSV(reader)                                                                 \
    ", which tufa does not read. Turn it into CSV, as in: python -c \"import pandas; " \
    "pandas." reader "('FILE').to_csv('rows.csv', index=False)\""
#define SPREADSHEET \
    "it is a spreadsheet, which tufa does not read. Use File > Save As, and choose CSV UTF-8"
#define UNPACK(name, command) \
    "it is compressed with " name ". Use: " command " FILE | tufa run MODEL --inputs -"
#define TO_PICTURE(name) "it is " name ", which tufa does not read. Convert it to PNG or JPEG"
#define TO_SOUND(name) \
    "it is " name ", which tufa does not read. Convert it, as in: ffmpeg -i FILE sound.wav"

static const struct {
    size_t offset;
    const char *magic, *advice;
} foreign[] = {
    {0, "PAR1\x15", "it is Parquet" TO_CSV("read_parquet")},
    {0, "ARROW1", "it is Arrow or Feather" TO_CSV("read_feather")},
    {0, "\xD0\xCF\x11\xE0", SPREADSHEET},
    {0, "\x28\xB5\x2F\xFD", UNPACK("zstd", "zstdcat")},
    {0, "\3757zXZ", UNPACK("xz", "xzcat")},
    {4, "1AY&SY", UNPACK("bzip2", "bzcat")},
    {8, "WEBPVP8", TO_PICTURE("WebP")},
    {4, "ftyphei", TO_PICTURE("HEIC")},
    {4, "ftypavif", TO_PICTURE("AVIF")},
    {0, "ID3\3", TO_SOUND("MP3")},
    {0, "ID3\4", TO_SOUND("MP3")},
    {0, "fLaC", TO_SOUND("FLAC")},
    {0, "OggS", TO_SOUND("Ogg")},
};

static bool has_at(str s, size_t offset, const char *magic) {
    return s.size >= offset && str_starts_with(str_slice(s, offset, s.size), str_of(magic));
}

static const char *advice_for(str start) {
    static const char *const members[] = {"[Content_Types]", "_rels/", "docProps/", "xl/",
                                          "mimetype"};
    enum { FIRST_MEMBER = 30 };
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (has_at(start, foreign[i].offset, foreign[i].magic)) return foreign[i].advice;
    for (size_t i = 0; zip_recognise(start) && i < COUNT_OF(members); i++)
        if (has_at(start, FIRST_MEMBER, members[i])) return SPREADSHEET;
    return NULL;
}

/* Past any byte-order mark, or the zero halves of UTF-16. */
static bool looks_like_json(str start) {
    size_t at = 0;
    while (at < start.size && strchr(" \t\r\n\xEF\xBB\xBF\xFE\xFF", start.data[at])) at++;
    return at < start.size && (start.data[at] == '{' || start.data[at] == '[');
}

data_kind paths_kind_by_content(str start, const char **advice) {
    start.size = (size_t)int_min((int64_t)start.size, PATHS_TELLING);
    *advice = NULL;
    if (tfrecord_is_start(start)) return KIND_TFRECORD;
    if ((*advice = advice_for(start))) return KIND_FOREIGN;
    if (npy_recognise(start) || zip_recognise(start)) return KIND_ARRAYS;
    /* Text too may begin with BM, as in BMI. */
    if (image_format_of(start) && memchr(start.data, 0, start.size)) return KIND_PICTURE;
    if (has_at(start, 0, "RIFF") && has_at(start, 8, "WAVE")) return KIND_SOUND;
    return looks_like_json(start) ? KIND_JSON : KIND_UNKNOWN;
}

data_kind paths_kind_of_file(const char *path, const char **advice) {
    char start[PATHS_TELLING];
    file *f = NULL;
    *advice = NULL;
    if (file_kind_of(path) != FILE_REGULAR) return KIND_UNKNOWN;
    tufa_status *error = file_open(path, &f);
    size_t size = error ? 0 : (size_t)int_min((int64_t)f->size, sizeof start);
    if (!error) error = file_read_at(f, 0, start, size);
    object_release(f);
    tufa_status_free(error);
    return error ? KIND_UNKNOWN : paths_kind_by_content((str){start, size}, advice);
}
