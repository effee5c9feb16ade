/* GIF, through giflib. As in TensorFlow, the canvas is as large as the largest frame, and each
 * frame is drawn over the one before, whatever its disposal mode. */
#include <gif_lib.h>

#include "data/image_codec.h"

enum { FRAMES, HEIGHT, WIDTH, RGB = 3 };

static int read_bytes(GifFileType *gif, GifByteType *to, int size) {
    str *rest = gif->UserData;
    size_t count = (size_t)int_min(size, (int64_t)rest->size);
    mem_copy(to, rest->data, count);
    *rest = str_slice(*rest, count, rest->size);
    return (int)count;
}

static tufa_status *gif_failure(int code) {
    if (code == D_GIF_ERR_NOT_ENOUGH_MEM) return status_no_memory();
    const char *reason = GifErrorString(code);
    return status_invalid("%s", reason ? reason : "the file is damaged");
}

#define TRY_GIF(gif, call) TRY((call) == GIF_OK ? NULL : gif_failure((gif)->Error))

/* Finds the shape without decoding any pixels, so that it can be refused first. */
static tufa_status *measure(GifFileType *gif, const image_options *options, tensor *out) {
    tensor_shape shape = SHAPE(0, 0, 0, RGB);
    for (;;) {
        GifRecordType record;
        GifByteType *block = NULL;
        int code;
        TRY_GIF(gif, DGifGetRecordType(gif, &record));
        if (record == TERMINATE_RECORD_TYPE) break;
        if (record == EXTENSION_RECORD_TYPE) {
            TRY_GIF(gif, DGifGetExtension(gif, &code, &block));
            while (block) TRY_GIF(gif, DGifGetExtensionNext(gif, &block));
            continue;
        }
        TRY_GIF(gif, DGifGetImageDesc(gif));
        shape.dims[FRAMES]++;
        TRY_GIF(gif, DGifGetCode(gif, &code, &block));
        while (block) TRY_GIF(gif, DGifGetCodeNext(gif, &block));

        shape.dims[HEIGHT] = int_max(shape.dims[HEIGHT], gif->Image.Height);
        shape.dims[WIDTH] = int_max(shape.dims[WIDTH], gif->Image.Width);
    }
    TRY(image_check_size(&shape)); /* giflib decodes every frame */
    if (options->first_frame_only) shape.dims[FRAMES] = 1;
    return image_alloc(options, TUFA_U8, &shape, out);
}

static tufa_status *draw_frame(GifFileType *gif, int index, const int64_t *dims, uint8_t *canvas) {
    const GifImageDesc *frame = &gif->SavedImages[index].ImageDesc;
    const ColorMapObject *colors = frame->ColorMap ? frame->ColorMap : gif->SColorMap;
    REQUIRE(colors, "it has no colors");
    GraphicsControlBlock control;
    DGifSavedExtensionToGCB(gif, index, &control);
    for (int64_t y = 0; y < int_min(frame->Height, dims[HEIGHT] - frame->Top); y++)
        for (int64_t x = 0; x < int_min(frame->Width, dims[WIDTH] - frame->Left); x++) {
            int color = gif->SavedImages[index].RasterBits[y * frame->Width + x];
            if (color == control.TransparentColor) continue;
            REQUIRE(color < colors->ColorCount, "color %d is not among its %d", color,
                    colors->ColorCount);
            memcpy(canvas + ((frame->Top + y) * dims[WIDTH] + frame->Left + x) * RGB,
                   &colors->Colors[color], RGB);
        }
    return NULL;
}

static tufa_status *draw(GifFileType *gif, const image_options *options, tensor *out) {
    (void)options;
    TRY_GIF(gif, DGifSlurp(gif));
    REQUIRE(gif->ImageCount >= out->shape.dims[FRAMES], "the file is damaged");
    size_t size = (size_t)shape_product(&out->shape, HEIGHT, out->shape.rank);
    uint8_t *canvas = memset(out->data, 0, size);
    for (int i = 0; i < out->shape.dims[FRAMES]; i++, canvas += size) {
        if (i) memcpy(canvas, canvas - size, size);
        TRY(draw_frame(gif, i, out->shape.dims, canvas), "frame %d", i);
    }
    return NULL;
}

static tufa_status *read_with(tufa_status *(*reader)(GifFileType *, const image_options *,
                                                     tensor *),
                              str file, const image_options *options, tensor *out) {
    int code;
    GifFileType *gif = DGifOpen(&file, read_bytes, &code);
    if (!gif) return gif_failure(code);
    tufa_status *error = reader(gif, options, out);
    DGifCloseFile(gif, &code);
    return error;
}

tufa_status *image_decode_gif(str file, const image_options *options, tensor *out) {
    REQUIRE(options->channels == 0 || options->channels == RGB, "channels must be 0 or 3");
    TRY(read_with(measure, file, options, out));
    return read_with(draw, file, options, out);
}
