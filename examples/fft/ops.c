/* The ops of the fft workload: evolve, transform the planes, transpose, transform the lines along
 * z. The transpose is one collective call, or messages. With those, all but the last op can be cut
 * into chunks of planes that overlap each other. */
#include "fft.h"

typedef struct {
    const char *evolve, *planes, *pack;
} plane_names;

static void add_transform(slab *s, const char *op, transform t) {
    s->transforms[s->transform_count] = t;
    transform_describe(&s->transforms[s->transform_count++], s->step, op, &s->failure);
}

static void add_kernel(const slab *s, const char *name, const rh_kernel *kernel) {
    size_t plane_size = (size_t)s->grid.ny * (size_t)s->grid.nx;
    plane_arguments arguments = {s->spectrum, s->work, s->packed, s->grid, s->own_z};
    rh_step_kernel(s->step, name, kernel, (size_t)s->own_z.count * plane_size, &arguments);
    rh_step_grain(s->step, plane_size);
}

static void describe_planes(slab *s, plane_names names) {
    transform t = {s->work,     s->own_z.count,
                   2,           {s->grid.ny, s->grid.nx},
                   .stride = 1, .distance = s->grid.ny * s->grid.nx};
    add_kernel(s, names.evolve, &evolve_kernel);
    rh_step_pieces(s->step, MOST_PIECES);
    add_transform(s, names.planes, t);
    rh_step_after(s->step, names.evolve);
    add_kernel(s, names.pack, &pack_kernel);
    rh_step_after(s->step, names.planes);
}

/* What goes to a peer or comes from it: some planes, of which it has so many points each. */
typedef struct {
    int first, planes, points;
} block;

/* In `packed`. */
static block leaving(const slab *s, int peer) {
    range y = part_of(s->grid.ny, peer, s->grid.ranks);
    return (block){y.first * s->own_z.count * s->grid.nx, s->own_z.count, y.count * s->grid.nx};
}

/* In `field`. They arrive in place, and need no unpacking. */
static block arriving(const slab *s, int peer) {
    range z = part_of(s->grid.nz, peer, s->grid.ranks);
    int points = s->own_y.count * s->grid.nx;
    return (block){z.first * points, z.count, points};
}

/* A message is cut between its items, so an item is a plane's points. */
static MPI_Datatype plane_type(slab *s, int points) {
    for (int i = 0; i < s->type_count; i++)
        if (s->types[i].points == points) return s->types[i].type;
    s->types[s->type_count].points = points;
    MPI_Datatype *type = &s->types[s->type_count++].type;
    MPI_Type_contiguous(points, MPI_C_DOUBLE_COMPLEX, type);
    MPI_Type_commit(type);
    return *type;
}

/* Each rank begins with its next neighbour, so that they do not all send to rank 0 first. */
static void add_messages(slab *s, block (*block_of)(const slab *, int), const point *array) {
    for (int turn = 1; turn <= s->grid.ranks; turn++) {
        int peer = (s->grid.rank + turn) % s->grid.ranks;
        block b = block_of(s, peer);
        if (b.planes && b.points)
            rh_step_message(s->step, array + b.first, b.planes, plane_type(s, b.points), peer);
    }
}

/* Returns the arguments of the transpose as one call. */
static rh_collective alltoall_of(const slab *s) {
    int ranks = s->grid.ranks;
    int *counts = rh_step_allocate(s->step, RH_HOST, 2 * (size_t)ranks * sizeof *counts);
    for (int peer = 0; counts && peer < ranks; peer++) {
        counts[peer] = leaving(s, peer).planes * leaving(s, peer).points;
        counts[ranks + peer] = arriving(s, peer).planes * arriving(s, peer).points;
    }
    return (rh_collective){RH_ALLTOALL,
                           s->packed,
                           s->field,
                           .type = MPI_C_DOUBLE_COMPLEX,
                           .memory = RH_DEVICE,
                           .input_counts = counts,
                           .output_counts = counts ? counts + ranks : NULL};
}

static void describe_whole(slab *s) {
    rh_step *step = s->step;
    rh_collective alltoall = alltoall_of(s);
    rh_step_group(step, "whole");
    describe_planes(s, (plane_names){"evolve", "planes", "pack"});
    rh_step_choice(step, "transpose");
    rh_step_collective(step, "alltoall", &alltoall);
    rh_step_after(step, "pack");
    rh_step_group(step, "waited");
    rh_step_collective(step, "ialltoall", &alltoall);
    rh_step_after(step, "pack");
    rh_step_wait(step, "ialltoall_done", "ialltoall");
    rh_step_end(step);
    rh_step_end(step);
    rh_step_end(step);
}

static void describe_pipelined(slab *s) {
    rh_step *step = s->step;
    rh_step_group(step, "pipelined");
    rh_step_chunks(step, s->chunk_count);
    rh_step_recv(step, "recv", "blocks", RH_DEVICE);
    add_messages(s, arriving, s->field);
    describe_planes(s, (plane_names){"evolve_piped", "planes_piped", "pack_piped"});
    rh_step_send(step, "send", "blocks", RH_DEVICE);
    add_messages(s, leaving, s->packed);
    rh_step_after(step, "pack_piped");
    rh_step_wait(step, "recv_done", "recv");
    rh_step_wait(step, "send_done", "send");
    rh_step_end(step);
}

bool slab_describe(slab *s, rh_error *error) {
    s->own_z = part_of(s->grid.nz, s->grid.rank, s->grid.ranks);
    s->own_y = part_of(s->grid.ny, s->grid.rank, s->grid.ranks);
    s->spectrum = rh_step_allocate(s->step, RH_DEVICE, spectrum_bytes(s));
    s->work = rh_step_allocate(s->step, RH_DEVICE, spectrum_bytes(s));
    s->packed = rh_step_allocate(s->step, RH_DEVICE, spectrum_bytes(s));
    s->field = rh_step_allocate(s->step, RH_DEVICE, field_bytes(s));
    if (!s->field) return RH_FAIL(error, "out of memory for the grid");
    rh_step_choice(s->step, "method");
    describe_whole(s);
    describe_pipelined(s);
    rh_step_end(s->step);
    int lines = s->own_y.count * s->grid.nx;
    add_transform(s, "lines",
                  (transform){s->field, lines, 1, {s->grid.nz}, .stride = lines, .distance = 1});
    rh_step_after(s->step, "method");
    if (s->failure.status != RH_OK) *error = s->failure;
    return s->failure.status == RH_OK;
}
