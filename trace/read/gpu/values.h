/* Reads JSON that may be larger than memory, a value at a time: from a plain or gzipped file, or
 * from each member of a tar archive. */
#ifndef RH_TRACE_READ_GPU_VALUES_H
#define RH_TRACE_READ_GPU_VALUES_H

#include "base/json/json.h"
#include "base/text.h"

#include <stdint.h>

typedef struct {
    struct gzFile_s *file;
    rh_text buffer;
    size_t at;       /* in the buffer */
    uint64_t passed; /* bytes of the document before the buffer */
    uint64_t left;   /* of the document that the buffer lacks; all ones outside an archive */
    size_t padding;  /* after the document */
    bool is_archive, has_begun;
    bool is_cut_off; /* the file ended where more was due */
    char member[101];
} rh_value_reader;

bool rh_is_tar(const char *head, size_t length);

/** The caller closes it in any case. */
bool rh_values_open(rh_value_reader *reader, const char *path, rh_error *error);
void rh_values_close(rh_value_reader *reader);

/** Goes on to the file's one document, or to an archive's next member that is named *.json. */
bool rh_values_next_document(rh_value_reader *reader);

/** The next character that is no space, or 0 at the end. The second also passes it if it is `c`. */
char rh_values_peek(rh_value_reader *reader);
bool rh_values_take(rh_value_reader *reader, char c);

/** The next value, for cJSON_Delete(). NULL with `is_cut_off` set, or else with `error`. */
cJSON *rh_values_next(rh_value_reader *reader, rh_error *error);

#endif
