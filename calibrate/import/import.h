/* Makes a machine from the outputs of benchmarks.
 *
 * listing.c goes through a file line by line, and asks each importer (importer.h) whether a table
 * begins there and what time a row gives. A table of sizes and times is a listing; job_log.c adds
 * what a launcher's command line says of its run. Listings of one link are pooled if they agree,
 * links.c fits curves to them, and pairs.c how a node's ranks share those. collectives.c then fits
 * each call on those links. All that was assumed or is missing becomes a note in the machine's
 * file. */
#ifndef RH_CALIBRATE_IMPORT_IMPORT_H
#define RH_CALIBRATE_IMPORT_IMPORT_H

#include "base/memory.h"
#include "calibrate/fit/fit.h"
#include "model/machine/machine.h"

#include <rehearse/names.h>

enum { RH_MAX_TABLES = 1000, RH_MAX_TABLE_ROWS = 100000 };

/** What the time in a row is. */
typedef enum {
    RH_TIMES_PING_PONG,       /* of one message */
    RH_TIMES_STREAM,          /* from one message of a stream to the next */
    RH_TIMES_TWO_STREAMS,     /* the same, while another stream comes the other way */
    RH_TIMES_MANY_STREAMS,    /* from one message to the next of all the streams of several pairs */
    RH_TIMES_MANY_PING_PONGS, /* of one message, while other pairs may do the same */
    RH_TIMES_COLLECTIVE,      /* of a blocking call */
    RH_TIMES_OTHER            /* nothing that a machine has a place for */
} rh_listing_kind;

typedef enum { RH_BUFFERS_UNSAID, RH_BUFFERS_HOST, RH_BUFFERS_DEVICE, RH_BUFFERS_MIXED } rh_buffers;

/** What the lines around a table say of its run. Counts are 0 where they say nothing. */
typedef struct {
    int ranks, nodes, ranks_per_node;
    rh_buffers buffers;
    bool uses_gpu;
} rh_circumstances;

typedef struct {
    const char *path;
    int line;
    char title[96];
    rh_listing_kind kind;
    rh_call call;
    rh_via via;
    int pairs; /* of ranks, or 0 if it is not known */
    rh_circumstances run;
    bool states_ranks; /* whether they are the table's own, which no flag overrides */
    bool knows_call;   /* whether the log names the program of nccl-tests */
    struct {
        bool has_operator, has_root; /* columns */
        bool reduces, is_rooted;
        double blocks, bus_factor; /* the size over a block's, and the bus rate over the rate */
    } nccl;
    rh_size_sample *rows;
    int row_count;
    bool ends_in_sent_bytes; /* its last column has them, and its first the buffer's extent */
    bool is_cut_off;         /* its last row was incomplete, and is left out */
} rh_listing;

/** Starts as {0}. All that it points to lies in its arena. */
typedef struct {
    rh_listing *items;
    int count;
    int ranks; /* of a run whose log does not say, or 0 */
    rh_arena arena;
} rh_listings;

/** Adds each table of a file, passing over other lines. Refuses a file that has none, a row
 *  that cannot be read or could be read in two ways, and more tables or rows than the limits.
 *  Keeps `path`, not a copy. */
bool rh_listings_read(rh_listings *tables, const char *path, rh_error *error);

/** Refuses two tables of which one is clearly slower over a run of the sizes that both cover.
 *  Otherwise raises `difference` to their median difference there, as a fraction. */
bool rh_listings_agree(const rh_listing *first, const rh_listing *second, double *difference,
                       rh_error *error);

/** Refuses a stream whose large messages are far slower than those of a ping-pong, which they
 * cannot be on one link. */
bool rh_listing_keeps_up(const rh_listing *ping_pong, const rh_listing *stream, rh_error *error);

/** Adds a note for each usable table, and one for all the others. If there are tables but none is
 *  usable, refuses. */
bool rh_note_tables(const rh_listings *tables, rh_calibration *calibration, rh_error *error);

void rh_note_missing_links(rh_machine *machine, rh_calibration *calibration);

/** A table that does not say where its ranks were is taken to be between nodes. */
static inline bool rh_listing_is_within_node(const rh_listing *table) {
    return table->run.nodes == 1;
}

/** One that does not say where its buffers were is taken to be on the device if it used one. */
rh_memory rh_listing_memory(const rh_listing *table);

/** Whether the table tells of a link or a collective, in a way that a machine can hold. */
bool rh_listing_is_usable(const rh_listing *table);

/** Settles which tables of several pairs stand for a lone ping-pong: those of one pair, or where a
 *  link has no other, the quickest. Their ranks must be final. */
void rh_settle_pairs(rh_listings *tables);

/** Fits how a node's ranks share the network, which has its costs for one pair. */
bool rh_import_pairs(const rh_listings *tables, rh_machine *machine, rh_calibration *calibration,
                     rh_error *error);

/** Fits the links to the tables that tell of them, keeps their rows, and notes what is assumed.
 * What no table tells of stays as it is. `eager_limit_bytes` is 0 if it is not known. */
bool rh_import_links(const rh_listings *tables, double eager_limit_bytes, rh_machine *machine,
                     rh_calibration *calibration, rh_error *error);

/** Fits each call to its table of each job, on the machine's links and with the ranks placed
 * as they were in that run, where that is known. A table whose ranks are not known gets only a
 * note. */
bool rh_import_collectives(const rh_listings *tables, rh_machine *machine,
                           rh_calibration *calibration, rh_error *error);

/** Refuses a machine whose file could not be read back, as when a table has times of hours.
 *  `source` names the tables. */
bool rh_import_check(const rh_machine *machine, const rh_calibration *calibration,
                     const char *source, rh_error *error);

#endif
