/* The OSU micro-benchmarks. A title says what the second column of its table is. */
#include "calibrate/import/importer.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    rh_listing_kind kind;
    rh_call call;
} tests[] = {
    {"Latency", .kind = RH_TIMES_PING_PONG},
    {"Multi Latency", .kind = RH_TIMES_MANY_PING_PONGS},
    {"Bandwidth", .kind = RH_TIMES_STREAM},
    {"Bi-Directional Bandwidth", .kind = RH_TIMES_TWO_STREAMS},
    {"Bidirectional Bandwidth", .kind = RH_TIMES_TWO_STREAMS},
    {"Allreduce Latency", RH_TIMES_COLLECTIVE, RH_ALLREDUCE},
    {"Reduce Latency", RH_TIMES_COLLECTIVE, RH_REDUCE},
    {"Broadcast Latency", RH_TIMES_COLLECTIVE, RH_BCAST},
    {"Gather Latency", RH_TIMES_COLLECTIVE, RH_GATHER},
    {"Scatter Latency", RH_TIMES_COLLECTIVE, RH_SCATTER},
    {"Allgather Latency", RH_TIMES_COLLECTIVE, RH_ALLGATHER},
    {"All-to-All Personalized Exchange Latency", RH_TIMES_COLLECTIVE, RH_ALLTOALL},
};

/* A title is like "# OSU MPI-CUDA Bi-Directional Bandwidth Test v7.5". */
static bool begins(const rh_line *line, rh_listing *table) {
    char library[32], name[96];
    if (sscanf(rh_line_title(line), "OSU %31s %95[^\n]", library, name) != 2) return false;
    char *end = strstr(name, " Test");
    if (!end) return false;
    *end = '\0';
    snprintf(table->title, sizeof table->title, "OSU %.20s %.70s", library, name);
    table->kind = RH_TIMES_OTHER;
    table->run.uses_gpu |= strchr(library, '-') != NULL;
    /* The one-sided benchmarks have the same names, after "MPI_Put" and the like. */
    bool is_two_sided = strncmp(library, "MPI", 3) == 0 && !strchr(library, '_');
    for (int i = 0; is_two_sided && i < RH_COUNT(tests); i++) {
        if (strcasecmp(name, tests[i].name) != 0) continue;
        table->kind = tests[i].kind;
        table->call = tests[i].call;
    }
    return true;
}

/* With one pair and one size of window, osu_mbw_mr is osu_bw. With a derived datatype, a message
 * is only a part of its buffer. */
static void read_heading(const rh_line *line, rh_listing *table) {
    char pairs[6], window = 0;
    if (strstr(table->title, "Multiple Bandwidth") &&
        sscanf(rh_line_title(line), "[ pairs: %5[0-9] ] [ window size: %c", pairs, &window) == 2 &&
        isdigit((unsigned char)window)) {
        table->pairs = (int)strtol(pairs, NULL, 10);
        table->kind = table->pairs > 1 ? RH_TIMES_MANY_STREAMS : RH_TIMES_STREAM;
    }
    table->ends_in_sent_bytes |= strstr(line->text, "Transmit Size") != NULL;
}

/* A rate is in 10^6 bytes a second, which is bytes a microsecond, and sums both directions or
 * all pairs. */
static double time_us(const rh_line *line, rh_listing_kind kind, double bytes) {
    if (line->column_count < 2) return NAN;
    double value = line->numbers[1];
    if (kind != RH_TIMES_STREAM && kind != RH_TIMES_TWO_STREAMS && kind != RH_TIMES_MANY_STREAMS)
        return value;
    return value > 0 ? (kind == RH_TIMES_TWO_STREAMS ? 2 : 1) * bytes / value : 0;
}

const rh_importer rh_osu_importer = {"the OSU benchmarks", true, begins, time_us, read_heading,
                                     .least_columns = 2};
