/* NVIDIA's nccl-tests. A row has a size, a count, a type, perhaps an operator and a root, and then
 * a time, two rates and an error, out of place and again in place. Most versions print no title, so
 * the columns and the rates must tell which call it was. */
#include "calibrate/import/importer.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WORDS = 16, WORD_BYTES = 24, TIMED_WORDS = 8 };

typedef struct {
    char items[MOST_WORDS][WORD_BYTES];
    int count;
} word_list;

static word_list words_of(const char *text) {
    word_list words = {0};
    for (int length = 0;
         words.count < MOST_WORDS && sscanf(text, "%23s%n", words.items[words.count], &length) == 1;
         text += length)
        words.count++;
    return words;
}

static const struct {
    const char *program;
    rh_call call;
} programs[] = {{"all_reduce", RH_ALLREDUCE}, {"reduce_scatter", RH_REDUCE_SCATTER},
                {"all_gather", RH_ALLGATHER}, {"alltoall", RH_ALLTOALL},
                {"broadcast", RH_BCAST},      {"reduce", RH_REDUCE},
                {"gather", RH_GATHER},        {"scatter", RH_SCATTER}};

/* A rank's line is like "#  Rank  4 Group  0 Pid 213277 on  g0186 device  0 [0x3d] Tesla V100". */
void rh_nccl_tests_read_preamble(rh_nccl_preamble *preamble, const rh_line *line) {
    const char *program = strstr(line->text, "_perf"), *title = rh_line_title(line);
    for (int i = RH_COUNT(programs) - 1; program && i >= 0; i--) {
        size_t length = strlen(programs[i].program);
        if ((size_t)(program - line->text) >= length &&
            strncmp(program - length, programs[i].program, length) == 0)
            preamble->program = programs[i].program;
    }
    if (strstr(line->text, "sendrecv_perf") || strstr(line->text, "hypercube_perf"))
        preamble->program = "other";
    const char *on = strstr(title, " on ");
    char host[sizeof preamble->first_host];
    if (strncmp(title, "Rank ", 5) != 0 || !strstr(title, " Pid ") || !on ||
        sscanf(on, " on %63s", host) != 1 || preamble->ranks == RH_MAX_RANKS)
        return;
    if (!preamble->ranks++) memcpy(preamble->first_host, host, sizeof host);
    preamble->ranks_per_node += strcmp(host, preamble->first_host) == 0;
}

void rh_nccl_tests_apply_preamble(const rh_nccl_preamble *preamble, rh_listing *table) {
    for (int i = 0; preamble->program && i < RH_COUNT(programs); i++)
        if (strcmp(preamble->program, programs[i].program) == 0) table->call = programs[i].call;
    if (preamble->program) {
        table->knows_call = true;
        if (strcmp(preamble->program, "other") == 0) table->kind = RH_TIMES_OTHER;
    }
    if (!preamble->ranks) return;
    table->run.ranks = preamble->ranks;
    table->run.ranks_per_node = preamble->ranks_per_node;
    table->states_ranks = true;
}

static bool begins(const rh_line *line, rh_listing *table) {
    const char *title = rh_line_title(line);
    if (strncmp(title, "size ", 5) != 0 || !strstr(title, " algbw ") || !strstr(title, " busbw "))
        return false;
    snprintf(table->title, sizeof table->title, "nccl-tests");
    table->kind = RH_TIMES_COLLECTIVE;
    table->via = RH_VIA_NCCL;
    table->run.buffers = RH_BUFFERS_DEVICE;
    table->nccl.has_operator = strstr(title, " redop ") != NULL;
    table->nccl.has_root = strstr(title, " root ") != NULL;
    return true;
}

static double number_of(const char *word) {
    char *end = NULL;
    double number = strtod(word, &end);
    return *end || !isfinite(number) ? NAN : number;
}

static double type_bytes(const char *type) {
    if (strcmp(type, "double") == 0 || strstr(type, "64")) return 8;
    if (strcmp(type, "half") == 0 || strstr(type, "16")) return 2;
    return strchr(type, '8') || strcmp(type, "char") == 0 ? 1 : 4;
}

/* Of its two times the shorter counts, since a disturbance only ever adds. */
static rh_row_reading read_row(const rh_line *line, rh_listing *table, rh_size_sample *row) {
    word_list words = words_of(line->text);
    int first = 3 + table->nccl.has_operator + table->nccl.has_root;
    if (words.count < 3 || line->column_count != 2 || !isalpha((unsigned char)*words.items[2]))
        return RH_NO_ROW;
    if (words.count < first + TIMED_WORDS) return RH_SHORT_ROW;
    double out_us = number_of(words.items[first]), in_us = number_of(words.items[first + 4]);
    double rate = number_of(words.items[first + 1]), bus_rate = number_of(words.items[first + 2]);
    if (!(out_us >= 0 && in_us >= 0 && rate >= 0 && bus_rate >= 0)) return RH_GARBLED_ROW;
    double block_bytes = line->numbers[1] * type_bytes(words.items[2]);
    *row = (rh_size_sample){block_bytes, block_bytes > 0 ? fmin(out_us, in_us) : 0};
    table->nccl.reduces = table->nccl.has_operator && strcmp(words.items[3], "none") != 0;
    table->nccl.is_rooted = table->nccl.has_root && *words.items[first - 1] != '-';
    if (block_bytes > 0) table->nccl.blocks = line->numbers[0] / block_bytes;
    if (rate >= 1) table->nccl.bus_factor = bus_rate / rate;
    return RH_SOUND_ROW;
}

/* The size is that of all the ranks' blocks where each has its own. An allreduce's bus rate is
 * 2 (ranks - 1) / ranks times its rate, in two decimals. */
static void finish(rh_listing *table) {
    static const int MOST_TOLD_BY_RATES = 16;
    bool has_blocks = table->nccl.blocks > 1.5;
    bool reduces = table->nccl.reduces, is_rooted = table->nccl.is_rooted;
    if (!table->knows_call && has_blocks && !reduces) table->kind = RH_TIMES_OTHER;
    if (!table->knows_call && !has_blocks && !reduces && !is_rooted) table->kind = RH_TIMES_OTHER;
    if (!table->knows_call)
        table->call = has_blocks  ? RH_REDUCE_SCATTER
                      : !reduces  ? RH_BCAST
                      : is_rooted ? RH_REDUCE
                                  : RH_ALLREDUCE;
    if (table->states_ranks || table->kind == RH_TIMES_OTHER) return;
    double by_rates = table->nccl.bus_factor > 0 ? rint(2 / (2 - table->nccl.bus_factor)) : 0;
    if (has_blocks && table->nccl.blocks <= RH_MAX_RANKS) {
        table->run.ranks = (int)table->nccl.blocks;
        table->states_ranks = true;
    } else if (!table->run.ranks && table->call == RH_ALLREDUCE && by_rates >= 2 &&
               by_rates <= MOST_TOLD_BY_RATES) {
        table->run.ranks = (int)by_rates;
    }
}

const rh_importer rh_nccl_tests_importer = {"nccl-tests", true, begins, .read_row = read_row,
                                            .finish = finish};
