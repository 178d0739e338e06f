/* The step of each workload in plain MPI, written by the project for this benchmark.
 *
 * They follow the usual advice: post receives first, send as early as possible, compute what needs
 * no message in pieces with MPI_Testall() between them, and wait last. The FFT has four chunks and
 * the training step four buckets. The sweep is the KBA pipeline. No schedule is involved. */
#include "steps.h"

#include <string.h>

enum { PIECES = 8, CHUNKS = 4, BUCKETS = 4, OCTANTS = 8, MOST_BLOCKS = 16, MOST_LAYERS = 64 };

static MPI_Request requests[2 * OCTANTS * MOST_BLOCKS * MOST_PEERS];
static int posted;

typedef struct {
    int first, count;
} pending;

static void poll(void) {
    int all_done = 0;
    MPI_Testall(posted, requests, &all_done, MPI_STATUSES_IGNORE);
}

static void wait_for(pending some) {
    MPI_Waitall(some.count, requests + some.first, MPI_STATUSES_IGNORE);
}

static void wait_for_all(void) {
    wait_for((pending){0, posted});
    posted = 0;
}

static void run(kernel k) { k.run(k.data, 0, 1); }

static void run_polling(kernel k, int pieces) {
    for (int piece = 0; piece < pieces; piece++) {
        k.run(k.data, piece, pieces);
        poll();
    }
}

static pending post_chunk(const messages *m, bool sends, int tag, int chunk, int chunks) {
    pending all = {posted, m->count};
    for (int i = 0; i < m->count; i++) {
        MPI_Aint lower = 0, extent = 0;
        MPI_Type_get_extent(m->items[i].type, &lower, &extent);
        int first = (int)((long)m->items[i].count * chunk / chunks);
        int count = (int)((long)m->items[i].count * (chunk + 1) / chunks) - first;
        char *address = (char *)m->items[i].address + first * extent;
        if (sends)
            MPI_Isend(address, count, m->items[i].type, m->items[i].peer, tag, MPI_COMM_WORLD,
                      &requests[posted++]);
        else
            MPI_Irecv(address, count, m->items[i].type, m->items[i].peer, tag, MPI_COMM_WORLD,
                      &requests[posted++]);
    }
    return all;
}

static pending post_receives(const messages *m, int tag) { return post_chunk(m, false, tag, 0, 1); }
static void post_sends(const messages *m, int tag) { post_chunk(m, true, tag, 0, 1); }

static pending post_sum(sums s) {
    MPI_Iallreduce(s.input, s.output, s.count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD,
                   &requests[posted]);
    return (pending){posted++, 1};
}

static messages incoming, outgoing;
static kernel pack, inner, outer;

static void spmv_step(void) {
    pending halo = post_receives(&incoming, 0);
    run(pack);
    post_sends(&outgoing, 0);
    run_polling(inner, PIECES);
    wait_for(halo);
    run(outer);
    wait_for_all();
}

static step_function prepare_spmv(void) {
    pack = find_kernel("pack");
    inner = find_kernel("local_csr");
    outer = find_kernel("remote");
    return spmv_step;
}

static kernel unpack;

static void halo_step(void) {
    pending halo = post_receives(&incoming, 0);
    run(pack);
    post_sends(&outgoing, 0);
    run_polling(inner, PIECES);
    wait_for(halo);
    run(unpack);
    run(outer);
    wait_for_all();
}

static step_function prepare_halo(void) {
    pack = find_kernel("pack_all");
    unpack = find_kernel("unpack_all");
    inner = find_kernel("interior");
    outer = find_kernel("boundary");
    return halo_step;
}

static kernel dots, fold, sum, coefficients, update;
static sums products;

static void cg_step(void) {
    pending halo = post_receives(&incoming, 0);
    run(pack);
    post_sends(&outgoing, 0);
    run(dots);
    run(fold);
    run(sum);
    pending reduction = post_sum(products);
    run_polling(inner, PIECES);
    wait_for(halo);
    run(outer);
    wait_for(reduction);
    run(coefficients);
    run(update);
    wait_for_all();
}

static step_function prepare_cg(void) {
    prepare_spmv();
    dots = find_kernel("dots");
    fold = find_kernel("fold");
    sum = find_kernel("sum");
    coefficients = find_kernel("coefficients");
    update = find_kernel("update");
    products = find_sums("iallreduce");
    return cg_step;
}

static kernel evolve, planes, lines;

static void fft_step(void) {
    const kernel stages[] = {evolve, planes, pack};
    for (int chunk = 0; chunk < CHUNKS; chunk++) post_chunk(&incoming, false, chunk, chunk, CHUNKS);
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        for (int stage = 0; stage < 3; stage++) {
            stages[stage].run(stages[stage].data, chunk, CHUNKS);
            if (chunk > 0) poll();
        }
        post_chunk(&outgoing, true, chunk, chunk, CHUNKS);
    }
    wait_for_all();
    run(lines);
}

static step_function prepare_fft(void) {
    evolve = find_kernel("evolve_piped");
    planes = find_kernel("planes_piped");
    pack = find_kernel("pack_piped");
    lines = find_kernel("lines");
    return fft_step;
}

static struct {
    messages upstream, downstream;
    kernel sweep;
} blocks[OCTANTS * MOST_BLOCKS];
static int block_count;
static kernel flux;

static void sweep_step(void) {
    pending faces[OCTANTS * MOST_BLOCKS] = {{0}};
    for (int i = 0; i < block_count; i++) faces[i] = post_receives(&blocks[i].upstream, i);
    for (int i = 0; i < block_count; i++) {
        wait_for(faces[i]);
        run_polling(blocks[i].sweep, 2);
        post_sends(&blocks[i].downstream, i);
    }
    run(flux);
    wait_for_all();
}

static step_function prepare_sweep(void) {
    for (int octant = 0; octant < OCTANTS; octant++)
        for (int block = 0; block < MOST_BLOCKS; block++) {
            kernel sweep = find_kernel("sweep_%d_%d", octant, block);
            if (!sweep.run) sweep = find_kernel("start_%d_%d", octant, block);
            if (!sweep.run) break;
            blocks[block_count].upstream = find_messages("recv_%d_%d", octant, block);
            blocks[block_count].downstream = find_messages("send_%d_%d", octant, block);
            blocks[block_count++].sweep = sweep;
        }
    flux = find_kernel("flux");
    return sweep_step;
}

static struct {
    kernel forward, gradient, backward, update;
    sums gradients;
} layers[MOST_LAYERS];
static int layer_count;
static kernel loss;

/* Buckets go from the last layer down, and so do the gradients in their array. */
static int top_of(int bucket) { return layer_count - 1 - layer_count * bucket / BUCKETS; }

static void train_step(void) {
    pending summed[BUCKETS] = {{0}};
    for (int i = 0; i < layer_count; i++) run(layers[i].forward);
    run(loss);
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        sums all = layers[top_of(bucket)].gradients;
        all.count = 0;
        for (int i = top_of(bucket); i > top_of(bucket + 1); i--) {
            run_polling(layers[i].gradient, 2);
            all.count += layers[i].gradients.count;
            if (i == top_of(bucket + 1) + 1) summed[bucket] = post_sum(all);
            if (i > 0) run_polling(layers[i].backward, 2);
        }
    }
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        wait_for(summed[bucket]);
        for (int i = top_of(bucket); i > top_of(bucket + 1); i--) run(layers[i].update);
    }
    wait_for_all();
}

static step_function prepare_train(void) {
    for (int i = 0; i < MOST_LAYERS && find_kernel("forward_%d", i).run; layer_count = ++i) {
        layers[i].forward = find_kernel("forward_%d", i);
        layers[i].gradient = find_kernel("gradient_%d", i);
        layers[i].backward = find_kernel("backward_%d", i);
        layers[i].update = find_kernel("update_%d", i);
        layers[i].gradients = find_sums("sum_%d", i);
    }
    loss = find_kernel("loss");
    return layer_count >= BUCKETS ? train_step : NULL;
}

step_function prepare_by_hand(const char *workload) {
    static const struct {
        const char *name;
        step_function (*prepare)(void);
    } all[] = {{"spmv", prepare_spmv}, {"halo", prepare_halo},   {"cg", prepare_cg},
               {"fft", prepare_fft},   {"sweep", prepare_sweep}, {"train", prepare_train}};
    incoming = find_messages("recv");
    outgoing = find_messages("send");
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (strcmp(all[i].name, workload) == 0) return all[i].prepare();
    return NULL;
}
