/* The ops of the halo workload: two ways to send, as many to receive, a sparse collective or NCCL
 * in place of both, and the stencil. The quantities do not need each other, so the sends and
 * receives, with their kernels, can be cut into chunks of quantities. A CUDA Graph may capture all
 * that is on streams. */
#include "halo.h"

#include <string.h>

enum { MOST_PIECES = 8 };

typedef struct {
    box boxes[MOST_DIRECTIONS + 1]; /* the one past the last holds the totals */
    box_arguments arguments;
} box_list;

static bool runs_on(const halo *h, const char *device) {
    return strcmp(rh_step_device(h->step), device) == 0;
}

/* With `other` NULL it allocates a packed buffer. */
static box_list list_boxes(const halo *h, int count, box (*box_at)(const domain *, int),
                           double *other) {
    const domain *d = &h->domain;
    box_list list = {.arguments = {.box_count = count,
                                   .by_rows = !runs_on(h, "cuda"),
                                   .field = h->field,
                                   .radius = d->radius,
                                   .direction_count = d->direction_count}};
    size_t indexes = 0;
    size_t cells = 0;
    for (int i = 0; i <= count; i++) {
        box *b = &list.boxes[i];
        if (i < count) *b = box_at(d, i);
        b->first_index = indexes;
        b->first_cell = cells;
        cells += box_cells(d, *b);
        indexes += box_cells(d, *b) / (size_t)d->quantities /
                   (list.arguments.by_rows && b->size[2] ? (size_t)b->size[2] : 1);
    }
    for (int i = 0; i < d->direction_count; i++)
        list.arguments.strides[i] =
            ((ptrdiff_t)d->directions[i][0] * d->extent[1] + d->directions[i][1]) * d->extent[2] +
            d->directions[i][2];
    memcpy(list.arguments.extent, d->extent, sizeof d->extent);
    list.arguments.boxes = rh_step_upload(h->step, list.boxes, sizeof list.boxes);
    list.arguments.other =
        other ? other : rh_step_allocate(h->step, RH_DEVICE, cells * sizeof(double));
    return list;
}

static void add_kernel(const halo *h, const char *name, const rh_kernel *kernel,
                       const box_list *list, int first, int count) {
    box_arguments arguments = list->arguments;
    if (!arguments.boxes) return;
    arguments.boxes += first;
    arguments.box_count = count;
    arguments.first_index = list->boxes[first].first_index;
    arguments.quantity_indexes = list->boxes[first + count].first_index - arguments.first_index;
    rh_step_kernel(h->step, name, kernel, (size_t)h->domain.quantities * arguments.quantity_indexes,
                   &arguments);
    rh_step_grain(h->step, arguments.quantity_indexes);
}

typedef void (*block_adder)(rh_step *step, const void *buffer, int count, MPI_Datatype type,
                            int peer);

static void add_packed_blocks(const halo *h, block_adder add, const box_list *list, int sign) {
    for (int direction = 0; list->arguments.other && direction < h->domain.direction_count;
         direction++)
        add(h->step, list->arguments.other + list->boxes[direction].first_cell,
            (int)box_cells(&h->domain, list->boxes[direction]), MPI_DOUBLE,
            domain_neighbour(&h->domain, direction, sign));
}

/* An item is one quantity, so that messages are cut between those. Without a `field` they are
 * packed. */
static void add_messages(halo *h, const box_list *list, double *field, int sign) {
    for (int direction = 0;
         h->domain.cell_count && list->arguments.other && direction < h->domain.direction_count;
         direction++) {
        box b = list->boxes[direction];
        MPI_Datatype type = h->types[h->type_count++] = box_datatype(&h->domain, b, !field);
        rh_step_message(h->step, field ? field : list->arguments.other + b.first_cell,
                        h->domain.quantities, type, domain_neighbour(&h->domain, direction, sign));
    }
}

static void describe_packed_send(halo *h, const box_list *leaving) {
    rh_step *step = h->step;
    rh_step_group(step, "packed_send");
    add_kernel(h, "pack_all", &pack_kernel, leaving, 0, h->domain.direction_count);
    rh_step_send(step, "send", "halo", RH_DEVICE);
    add_messages(h, leaving, NULL, 1);
    rh_step_after(step, "pack_all");
    rh_step_wait(step, "send_done", "send");
    rh_step_end(step);
}

/* MPI packs on the host, so a field on the device comes over whole. Its ghost cells may be changing
 * meanwhile, but none of them is sent. */
static void describe_typed_send(halo *h, const box_list *leaving) {
    rh_step *step = h->step;
    size_t bytes = h->domain.cell_count * sizeof(double);
    bool copies = !runs_on(h, "none");
    double *on_host = copies ? rh_step_allocate(step, RH_HOST, bytes) : h->field;
    rh_step_group(step, "typed_send");
    if (copies) rh_step_copy(step, "download", RH_HOST, on_host, h->field, bytes);
    if (copies) rh_step_grain(step, bytes / (size_t)h->domain.quantities);
    rh_step_send(step, "send_typed", "halo", RH_HOST);
    add_messages(h, leaving, on_host, 1);
    if (copies) rh_step_after(step, "download");
    rh_step_wait(step, "send_typed_done", "send_typed");
    rh_step_end(step);
}

static void describe_packed_recv(halo *h, const box_list *arriving) {
    rh_step *step = h->step;
    rh_step_group(step, "packed_recv");
    rh_step_recv(step, "recv", "halo", RH_DEVICE);
    add_messages(h, arriving, NULL, -1);
    rh_step_after_previous(step, "unpack_all");
    rh_step_wait(step, "recv_done", "recv");
    add_kernel(h, "unpack_all", &unpack_kernel, arriving, 0, h->domain.direction_count);
    rh_step_after(step, "recv_done");
    rh_step_end(step);
}

/* Only without a device: copying the whole field back would write over cells that are being read.
 */
static void describe_typed_recv(halo *h, const box_list *arriving) {
    rh_step_group(h->step, "typed_recv");
    rh_step_recv(h->step, "recv_typed", "halo", RH_HOST);
    add_messages(h, arriving, h->field, -1);
    rh_step_wait(h->step, "recv_typed_done", "recv_typed");
    rh_step_end(h->step);
}

typedef struct {
    box_list leaving, arriving, parts;
} lists;

static void describe_by_hand(halo *h, const lists *l) {
    rh_step_group(h->step, "by_hand");
    rh_step_chunks(h->step, h->domain.quantities);
    rh_step_choice(h->step, "sending");
    describe_packed_send(h, &l->leaving);
    describe_typed_send(h, &l->leaving);
    rh_step_end(h->step);
    rh_step_choice(h->step, "receiving");
    describe_packed_recv(h, &l->arriving);
    if (runs_on(h, "none")) describe_typed_recv(h, &l->arriving);
    rh_step_end(h->step);
    add_kernel(h, "boundary", &stencil_kernel, &l->parts, 0, SHELL_BOXES);
    rh_step_after(h->step, "receiving");
    rh_step_end(h->step);
}

/* The names of an alternative that has one exchange. NCCL's is on a stream, and has no wait. */
typedef struct {
    const char *group, *pack, *exchange, *wait, *unpack, *boundary;
} exchange_names;

static const exchange_names BY_MPI = {"collectively",  "pack_exchanged",   "exchange",
                                      "exchange_done", "unpack_exchanged", "boundary_exchanged"};
static const exchange_names BY_NCCL = {"by_nccl", "pack_nccl",   "exchange_nccl",
                                       NULL,      "unpack_nccl", "boundary_nccl"};

static void describe_exchange(const halo *h, const lists *l, const exchange_names *names) {
    rh_step *step = h->step;
    int count = h->domain.direction_count;
    rh_step_group(step, names->group);
    add_kernel(h, names->pack, &pack_kernel, &l->leaving, 0, count);
    rh_step_writes(step, "leaving");
    rh_step_exchange(step, names->exchange, "halo", RH_DEVICE);
    add_packed_blocks(h, rh_step_outgoing, &l->leaving, 1);
    add_packed_blocks(h, rh_step_incoming, &l->arriving, -1);
    rh_step_reads(step, "leaving");
    rh_step_writes(step, "arriving");
    if (names == &BY_NCCL)
        rh_step_via_nccl(step);
    else
        rh_step_wait(step, names->wait, names->exchange);
    add_kernel(h, names->unpack, &unpack_kernel, &l->arriving, 0, count);
    rh_step_reads(step, "arriving");
    rh_step_writes(step, "ghost cells");
    add_kernel(h, names->boundary, &stencil_kernel, &l->parts, 0, SHELL_BOXES);
    rh_step_reads(step, "ghost cells");
    rh_step_end(step);
}

void halo_describe(halo *h) {
    h->field = rh_step_allocate(h->step, RH_DEVICE, h->domain.cell_count * sizeof(double));
    h->result = rh_step_allocate(h->step, RH_DEVICE, h->domain.cell_count * sizeof(double));
    lists l = {list_boxes(h, h->domain.direction_count, domain_leaving, NULL),
               list_boxes(h, h->domain.direction_count, domain_arriving, NULL),
               list_boxes(h, SHELL_BOXES + 1, domain_part, h->result)};
    bool has_nccl = rh_step_has_nccl(h->step);
    rh_step_choice(h->step, "messaging");
    rh_step_capturable(h->step);
    describe_by_hand(h, &l);
    describe_exchange(h, &l, &BY_MPI);
    if (has_nccl) describe_exchange(h, &l, &BY_NCCL);
    rh_step_end(h->step);
    add_kernel(h, "interior", &stencil_kernel, &l.parts, SHELL_BOXES, 1);
    rh_step_grain(h->step, 1); /* its pieces need not be whole quantities */
    rh_step_pieces(h->step, MOST_PIECES);
    rh_step_capturable(h->step);
}
