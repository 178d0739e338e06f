/* Tells how near two words are to a reader's eye. */
#include "base/spelling.h"

#include "base/encoding.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_WORD = 64, MOST_CODES_SHOWN = 4, ACCENTED_LETTER = 0xC0 };

typedef struct {
    int length;
    unsigned codes[LONGEST_WORD];
} letters;

/* A byte that is no UTF-8 stands for itself. */
static unsigned take_code(const char **text) {
    int length = rh_utf8_length(*text);
    unsigned code = (unsigned char)*(*text)++;
    if (length > 1) code &= 0x7FU >> length;
    while (--length > 0) code = code << 6 | ((unsigned char)*(*text)++ & 0x3FU);
    return code;
}

static letters letters_of(const char *text) {
    letters word = {0};
    while (*text && word.length < LONGEST_WORD) word.codes[word.length++] = take_code(&text);
    return word;
}

/* Unicode writes an accented letter as one character, or as a letter and a combining mark. */
static letters as_seen(letters word) {
    letters seen = {0};
    for (int i = 0; i < word.length; i++) {
        unsigned code = word.codes[i];
        bool is_mark = code >= 0x300 && code <= 0x36F && seen.length;
        if (code >= 'A' && code <= 'Z') code += 'a' - 'A';
        if (is_mark || (code >= 0xC0 && code <= 0x24F)) code = ACCENTED_LETTER;
        seen.length += !is_mark;
        seen.codes[seen.length - 1] = code;
    }
    return seen;
}

static int least(int a, int b) { return a < b ? a : b; }

static int edit_distance(const letters *a, const letters *b) {
    int table[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (int i = 0; i <= LONGEST_WORD; i++) table[i][0] = table[0][i] = i * RH_SLIP;
    for (int i = 1; i <= a->length; i++)
        for (int j = 1; j <= b->length; j++) {
            const unsigned *x = &a->codes[i - 1];
            const unsigned *y = &b->codes[j - 1];
            bool is_swap = i > 1 && j > 1 && x[0] == y[-1] && x[-1] == y[0];
            int kept = table[i - 1][j - 1] + (*x != *y) * RH_SLIP;
            table[i][j] = least(is_swap ? least(kept, table[i - 2][j - 2] + RH_SWAP) : kept,
                                least(table[i - 1][j], table[i][j - 1]) + RH_SLIP);
        }
    return table[a->length][b->length];
}

int rh_spelling_distance(const char *word, const char *known) {
    letters typed = as_seen(letters_of(word));
    letters meant = as_seen(letters_of(known));
    size_t length = strnlen(word, LONGEST_WORD);
    int gap = abs(typed.length - meant.length) * RH_SLIP;
    int most = (typed.length + 2) / 3 * RH_SLIP;
    bool is_start = length > 2 && length < LONGEST_WORD && strncmp(known, word, length) == 0;
    if (is_start) return known[length] == '_' ? RH_SLIP : gap; /* a lost unit is one slip */
    int distance = gap > most ? RH_UNLIKE : edit_distance(&typed, &meant);
    return distance <= most ? distance : RH_UNLIKE;
}

static bool is_ascii(const letters *word, int first) {
    while (first < word->length && word->codes[first] < 0x80) first++;
    return first == word->length;
}

static void append_codes(const letters *word, int first, rh_error *error) {
    if (first == word->length) rh_error_append(error, " nothing");
    for (int i = first; i < least(word->length, first + MOST_CODES_SHOWN); i++)
        rh_error_append(error, " U+%04X", word->codes[i]);
    if (word->length > first + MOST_CODES_SHOWN) rh_error_append(error, " ...");
}

bool rh_spelling_explain(const char *word, const char *known, rh_error *error) {
    letters typed = letters_of(word);
    letters meant = letters_of(known);
    int first = 0;
    while (first < least(typed.length, meant.length) && typed.codes[first] == meant.codes[first])
        first++;
    for (; first < least(typed.length, meant.length) &&
           typed.codes[typed.length - 1] == meant.codes[meant.length - 1];
         meant.length--)
        typed.length--;
    if (is_ascii(&typed, first) && is_ascii(&meant, first)) return false;
    rh_error_append(error, " They may look alike, but that has the Unicode characters");
    append_codes(&meant, first, error);
    rh_error_append(error, " where this has");
    append_codes(&typed, first, error);
    return false;
}
