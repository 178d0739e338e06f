/* Looks a user's word up among the known ones, and says what they may have meant. */
#include "base/words.h"

#include "base/spelling.h"

#include <string.h>

enum { MOST_LISTED = 32 };

static const char *word_at(rh_words words, int row) {
    return *(const char *const *)((const char *)words.rows + (size_t)row * words.row_size);
}

int rh_words_find(rh_words words, const char *word) {
    for (int row = 0; row < words.count; row++)
        if (strcmp(word_at(words, row), word) == 0) return row;
    return -1;
}

static const char *nearest(rh_words words, const char *word) {
    const char *best = NULL;
    int least = RH_UNLIKE;
    for (int row = 0; row < words.count; row++) {
        int distance = rh_spelling_distance(word, word_at(words, row));
        if (distance >= least) continue;
        best = word_at(words, row);
        least = distance;
    }
    return best;
}

bool rh_words_suggest(rh_words words, const char *word, rh_error *error) {
    const char *guess = nearest(words, word);
    if (guess) {
        rh_error_append(error, "; did you mean \"%s\"?", guess);
        return rh_spelling_explain(word, guess, error);
    }
    for (int row = 0; words.count <= MOST_LISTED && row < words.count; row++)
        rh_error_append(error, "%s\"%s\"", row ? ", " : "; known: ", word_at(words, row));
    return false;
}
