/* Goes through the rows of an export's tables. */
#include "trace/read/gpu/nsight.h"

#ifdef RH_HAS_SQLITE

#include <math.h>
#include <sqlite3.h>

static void note_fault(rh_nsight *file) {
    if (!file->fault.length) rh_text_format(&file->fault, "%s", sqlite3_errmsg(file->database));
}

rh_rows rh_rows_of(rh_nsight *file, const char *table, const char *id_column, int64_t process) {
    char query[256];
    int length = snprintf(query, sizeof query, "SELECT * FROM %s", table);
    if (id_column)
        snprintf(query + length, sizeof query - (size_t)length, " WHERE %s >> 24 = %lld", id_column,
                 (long long)process);
    rh_rows rows = {.file = file};
    int status = sqlite3_prepare_v2(file->database, query, -1, &rows.statement, NULL);
    if (status != SQLITE_OK && status != SQLITE_ERROR) note_fault(file);
    return rows;
}

bool rh_rows_next(rh_rows *rows) {
    if (!rows->statement || rows->file->builder->failed) return false;
    int status = sqlite3_step(rows->statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE) note_fault(rows->file);
    return status == SQLITE_ROW;
}

void rh_rows_close(rh_rows *rows) { sqlite3_finalize(rows->statement); }

static int column_of(rh_rows *rows, const char *name) {
    int i = 0;
    while (i < RH_COUNT(rows->known) - 1 && rows->known[i].name && rows->known[i].name != name) i++;
    if (rows->known[i].name == name) return rows->known[i].column;
    int column = sqlite3_column_count(rows->statement) - 1;
    for (; column >= 0; column--) {
        const char *its = sqlite3_column_name(rows->statement, column);
        if (its && strcmp(its, name) == 0) break;
    }
    rows->known[i].name = name;
    return rows->known[i].column = column;
}

int64_t rh_rows_number(rh_rows *rows, const char *column, int64_t otherwise) {
    int index = column_of(rows, column);
    if (index < 0 || sqlite3_column_type(rows->statement, index) != SQLITE_INTEGER)
        return otherwise;
    return sqlite3_column_int64(rows->statement, index);
}

const char *rh_rows_text(rh_rows *rows, const char *column) {
    int index = column_of(rows, column);
    int type = index < 0 ? SQLITE_NULL : sqlite3_column_type(rows->statement, index);
    const char *text = NULL;
    if (type == SQLITE_TEXT) text = (const char *)sqlite3_column_text(rows->statement, index);
    if (type == SQLITE_INTEGER) {
        uint64_t id = (uint64_t)sqlite3_column_int64(rows->statement, index);
        int string = *rh_index_map_at(&rows->file->string_of, id);
        if (string != RH_ABSENT) text = rows->file->strings[string];
    }
    return text ? text : "";
}

rh_host_event rh_rows_host_event(rh_rows *rows) {
    double start_us = (double)rh_rows_number(rows, "start", 0) / 1e3;
    return (rh_host_event){start_us, fmax(start_us, (double)rh_rows_number(rows, "end", 0) / 1e3),
                           .thread = rh_rows_number(rows, "globalTid", 0)};
}

#endif
