/* Brings text to plain UTF-8. */
#include "base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdint.h>
#include <string.h>

int rh_utf8_length(const char *text) {
    static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned first = (unsigned char)text[0];
    if (first < 0x80) return first != 0;
    if (first < 0xC0 || first > 0xF4) return 0;
    int length = 2 + (first >= 0xE0) + (first >= 0xF0);
    unsigned code = first & (0x7FU >> length);
    for (int i = 1; i < length; i++) {
        unsigned next = (unsigned char)text[i];
        if ((next & 0xC0) != 0x80) return 0;
        code = code << 6 | (next & 0x3F);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= smallest[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

static bool starts_with(const rh_text *text, const char *mark) {
    return strncmp(rh_text_string(text), mark, strlen(mark)) == 0;
}

/* By gzip, bzip2, xz, zstd or zip. */
static bool is_compressed(const rh_text *text) {
    return starts_with(text, "\x1F\x8B") || starts_with(text, "BZh91AY") ||
           starts_with(text, "\xFD\x37zXZ") || starts_with(text, "\x28\xB5\x2F\xFD") ||
           starts_with(text, "PK\x03\x04");
}

static bool convert_utf16(rh_text *text, rh_error *error) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1) return RH_REFUSE(error, "is UTF-16; save it as UTF-8");
    rh_text converted = {0};
    char *input = text->bytes;
    size_t left = text->length;
    bool ok = true;
    while (ok && left) {
        char chunk[4096];
        char *output = chunk;
        size_t room = sizeof chunk;
        ok = iconv(converter, &input, &left, &output, &room) != (size_t)-1 || errno == E2BIG;
        rh_text_add(&converted, chunk, sizeof chunk - room);
    }
    iconv_close(converter);
    rh_text_free(text);
    *text = converted;
    return ok ? rh_text_ok(text, error) : RH_REFUSE(error, "is damaged or cut-off UTF-16");
}

static bool check_utf8(const rh_text *text, rh_error *error) {
    int line = 1;
    for (size_t at = 0; at < text->length;) {
        int length = text->bytes[at] & 0x80 ? rh_utf8_length(text->bytes + at) : 1;
        if (!text->bytes[at])
            return RH_REFUSE(error,
                             "line %d: holds a NUL byte, as UTF-16 without a byte-order mark and "
                             "binary files do; save it as UTF-8 text",
                             line);
        if (!length)
            return RH_REFUSE(error, "line %d: byte 0x%02X is not UTF-8; save the file as UTF-8",
                             line, (unsigned char)text->bytes[at]);
        line += text->bytes[at] == '\n' || (text->bytes[at] == '\r' && text->bytes[at + 1] != '\n');
        at += (size_t)length;
    }
    return true;
}

bool rh_encoding_normalise(rh_text *text, rh_error *error) {
    if (is_compressed(text)) return RH_REFUSE(error, "is compressed; unpack it first");
    bool utf16 = starts_with(text, "\xFF\xFE") || starts_with(text, "\xFE\xFF");
    if (utf16 && !convert_utf16(text, error)) return false;
    if (starts_with(text, "\xEF\xBB\xBF")) {
        text->length -= 3;
        memmove(text->bytes, text->bytes + 3, text->length + 1);
    }
    return check_utf8(text, error);
}
