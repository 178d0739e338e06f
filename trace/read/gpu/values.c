/* Finds where each value ends, and leaves its parsing to cJSON. */
#include "trace/read/gpu/values.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

enum { CHUNK_BYTES = 1 << 16, MOST_VALUE_MIB = 16, TAR_BLOCK = 512 };
enum { TAR_SIZE_AT = 124, TAR_TYPE_AT = 156, TAR_MAGIC_AT = 257 };

bool rh_is_tar(const char *head, size_t length) {
    return length >= TAR_BLOCK && memcmp(head + TAR_MAGIC_AT, "ustar", strlen("ustar")) == 0;
}

bool rh_values_open(rh_value_reader *reader, const char *path, rh_error *error) {
    *reader = (rh_value_reader){.file = gzopen(path, "rbe")};
    if (!reader->file) return RH_REFUSE(error, "cannot be read: %s", strerror(errno));
    char head[TAR_BLOCK];
    gzbuffer(reader->file, 4 * CHUNK_BYTES);
    int length = gzread(reader->file, head, sizeof head);
    reader->is_archive = length > 0 && rh_is_tar(head, (size_t)length);
    return gzrewind(reader->file) == 0 || RH_REFUSE(error, "is damaged: it cannot be unpacked");
}

void rh_values_close(rh_value_reader *reader) {
    if (reader->file) gzclose(reader->file);
    rh_text_free(&reader->buffer);
}

/* Drops what has been passed, and reads on. False at the end of the document. */
static bool refill(rh_value_reader *reader) {
    rh_text *buffer = &reader->buffer;
    if (reader->at) memmove(buffer->bytes, buffer->bytes + reader->at, buffer->length - reader->at);
    buffer->length -= reader->at;
    reader->passed += reader->at;
    reader->at = 0;
    char chunk[CHUNK_BYTES];
    unsigned wanted = reader->left < sizeof chunk ? (unsigned)reader->left : sizeof chunk;
    int length = wanted ? gzread(reader->file, chunk, wanted) : 0;
    if (length <= 0) return false;
    if (reader->is_archive) reader->left -= (uint64_t)length;
    rh_text_add(buffer, chunk, (size_t)length);
    return !buffer->failed;
}

static bool next_member(rh_value_reader *reader) {
    char head[TAR_BLOCK + 1] = "";
    reader->left += reader->padding;
    do reader->at = reader->buffer.length;
    while (refill(reader));
    int length = reader->left ? 0 : gzread(reader->file, head, TAR_BLOCK);
    reader->is_cut_off = length < TAR_BLOCK;
    if (reader->is_cut_off || !rh_is_tar(head, TAR_BLOCK)) return false;
    reader->left = strtoull(head + TAR_SIZE_AT, NULL, 8) & (UINT64_MAX >> 8);
    reader->padding = (TAR_BLOCK - reader->left % TAR_BLOCK) % TAR_BLOCK;
    reader->passed = 0;
    bool is_file = head[TAR_TYPE_AT] == '0' || !head[TAR_TYPE_AT];
    memcpy(reader->member, head, sizeof reader->member - 1);
    if (!is_file) reader->member[0] = '\0';
    return true;
}

/* A name may have been cut to fit its place. Those that begin with a dot are a desktop's notes. */
static bool is_document(const char *name) {
    size_t length = strlen(name);
    return *basename(name) != '.' &&
           (length >= 100 || (length > 5 && strcmp(name + length - 5, ".json") == 0));
}

bool rh_values_next_document(rh_value_reader *reader) {
    if (!reader->is_archive && reader->has_begun) return false;
    reader->has_begun = true;
    if (!reader->is_archive) reader->left = UINT64_MAX;
    do RH_TRY(!reader->is_archive || next_member(reader));
    while (reader->is_archive && !is_document(reader->member));
    if (refill(reader) && strncmp(reader->buffer.bytes, "\xEF\xBB\xBF", 3) == 0) reader->at = 3;
    return true;
}

char rh_values_peek(rh_value_reader *reader) {
    do
        for (; reader->at < reader->buffer.length; reader->at++)
            if ((unsigned char)reader->buffer.bytes[reader->at] > ' ')
                return reader->buffer.bytes[reader->at];
    while (refill(reader));
    return '\0';
}

bool rh_values_take(rh_value_reader *reader, char c) {
    bool is_next = rh_values_peek(reader) == c;
    reader->at += is_next;
    return is_next;
}

typedef struct {
    size_t length;
    int depth;
    bool is_in_string;
} scan;

/* Whether the value ends within the bytes. */
static bool scan_on(scan *s, const char *bytes, size_t count) {
    for (; s->length < count; s->length++) {
        char c = bytes[s->length];
        bool closes = c == '}' || c == ']';
        if (s->is_in_string) {
            s->length += c == '\\';
            s->is_in_string = c != '"';
            if (!s->is_in_string && !s->depth) return ++s->length;
        } else if (!s->depth && (closes || c == ',')) {
            return true;
        } else if (closes) {
            if (!--s->depth) return ++s->length;
        } else {
            s->is_in_string = c == '"';
            s->depth += c == '{' || c == '[';
        }
    }
    return false;
}

cJSON *rh_values_next(rh_value_reader *reader, rh_error *error) {
    const rh_text *buffer = &reader->buffer;
    scan s = {0};
    bool has_more = rh_values_peek(reader);
    while (has_more && !scan_on(&s, buffer->bytes + reader->at, buffer->length - reader->at) &&
           s.length <= (size_t)MOST_VALUE_MIB << 20)
        has_more = refill(reader);
    if (!rh_text_ok(buffer, error)) return NULL;
    reader->is_cut_off = !has_more;
    if (reader->is_cut_off) return NULL;
    unsigned long long place = reader->passed + reader->at;
    if (s.length > (size_t)MOST_VALUE_MIB << 20) {
        RH_REFUSE(error, "byte %llu: a value is longer than the limit of %d MiB", place,
                  MOST_VALUE_MIB);
        return NULL;
    }
    cJSON *value = cJSON_ParseWithLength(buffer->bytes + reader->at, s.length);
    if (!value) RH_REFUSE(error, "byte %llu: what begins here is not JSON", place);
    reader->at += s.length;
    return value;
}
