/* The Intel MPI Benchmarks. PingPong's columns are bytes, repetitions, microseconds and a rate. A
 * collective's are bytes, repetitions, and the least, the most and the mean over the ranks. */
#include "calibrate/import/importer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 4 };

/* "Bcast" and the like are the names of the calls. */
static bool begins(const rh_line *line, rh_listing *table) {
    char name[64];
    if (*line->text != '#' || sscanf(rh_line_title(line), "Benchmarking %63s", name) != 1)
        return false;
    snprintf(table->title, sizeof table->title, "IMB %s", name);
    table->kind = strcmp(name, "PingPong") == 0 ? RH_TIMES_PING_PONG : RH_TIMES_OTHER;
    for (rh_call call = 0; call < RH_CALL_COUNT; call++) {
        if (strcasecmp(name, rh_call_name(call)) != 0) continue;
        table->kind = RH_TIMES_COLLECTIVE;
        table->call = call;
    }
    return true;
}

/* One job runs each collective on its first 2, 4, 8... ranks. */
static void read_heading(const rh_line *line, rh_listing *table) {
    static const char PROCESSES[] = "processes = ";
    const char *title = rh_line_title(line);
    if (table->kind != RH_TIMES_COLLECTIVE || strncmp(title, PROCESSES, strlen(PROCESSES)) != 0)
        return;
    long ranks = strtol(title + strlen(PROCESSES), NULL, 10);
    rh_circumstances *run = &table->run;
    if (ranks < 1 || ranks > RH_MAX_RANKS) return;
    if (run->ranks && run->nodes) run->ranks_per_node = (run->ranks - 1) / run->nodes + 1;
    run->ranks = (int)ranks;
    table->states_ranks = true;
}

/* A call has ended when it has on the slowest rank. A barrier's row has no size. */
static double time_us(const rh_line *line, rh_listing_kind kind, double bytes) {
    (void)bytes;
    if (line->column_count < COLUMNS) return NAN;
    return line->numbers[kind == RH_TIMES_COLLECTIVE && line->column_count > COLUMNS ? 3 : 2];
}

/* The size of a reduce-scatter is that of all its blocks. */
static void finish(rh_listing *table) {
    for (int i = 0; table->kind == RH_TIMES_COLLECTIVE && i < table->row_count; i++) {
        if (table->call == RH_BARRIER) table->rows[i].bytes = 0;
        if (table->call == RH_REDUCE_SCATTER && table->run.ranks)
            table->rows[i].bytes = ceil(table->rows[i].bytes / table->run.ranks);
    }
    /* With no bytes the call returns at once. */
    if (table->kind != RH_TIMES_COLLECTIVE || table->row_count < 2 || table->rows->bytes > 0)
        return;
    table->rows++;
    table->row_count--;
}

const rh_importer rh_imb_importer = {
    "IMB", true, begins, time_us, read_heading, .least_columns = COLUMNS, .finish = finish};
