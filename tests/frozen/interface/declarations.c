/* The public headers of release 0.1, restated: its constants, the layouts of its types and the
 * types of its functions. Compiled as C and as C++. Never edit it to make it compile. */
#include <assert.h>
#include <rehearse/checker_hooks.h>
#include <rehearse/rehearse.h>
#include <rehearse/sparse.h>
#include <rehearse/workload.h>

#define HOLDS(truth) static_assert(truth, #truth)

HOLDS(RH_OK == 0 && RH_FAILED == 1 && RH_INVALID == 2);
HOLDS(RH_MESSAGE_SIZE == 2048);
HOLDS(RH_HOST == 0 && RH_DEVICE == 1);
HOLDS(RH_BARRIER == 0 && RH_BCAST == 1 && RH_REDUCE == 2 && RH_ALLREDUCE == 3 && RH_SCAN == 4);
HOLDS(RH_EXSCAN == 5 && RH_REDUCE_SCATTER == 6 && RH_GATHER == 7 && RH_SCATTER == 8);
HOLDS(RH_ALLGATHER == 9 && RH_ALLTOALL == 10);
HOLDS(RH_STAGE_IF_NEEDED == 0 && RH_STAGE_ALWAYS == 1 && RH_STAGE_NEVER == 2);
HOLDS(RH_WORKLOAD_VERSION == 1);
HOLDS(sizeof(rh_status) == sizeof(int) && sizeof(rh_memory) == sizeof(int));
HOLDS(sizeof(rh_call) == sizeof(int) && sizeof(rh_staging) == sizeof(int));

/* MPI's handles differ in size between libraries, so each type is held against its old self. */
#define SAME_SIZE(type) HOLDS(sizeof(type) == sizeof(struct old_##type))
#define SAME_MEMBER(type, member)                                         \
    HOLDS(offsetof(type, member) == offsetof(struct old_##type, member)); \
    HOLDS(sizeof(__typeof__(((type *)0)->member)) ==                      \
          sizeof(__typeof__(((struct old_##type *)0)->member)))

struct old_rh_error {
    rh_status status;
    char message[2048];
};
SAME_SIZE(rh_error);
SAME_MEMBER(rh_error, status);
SAME_MEMBER(rh_error, message);

struct old_rh_kernel {
    size_t arguments_size;
    void (*on_host)(const void *arguments, size_t begin, size_t end);
    int (*on_cuda)(const void *arguments, size_t count, void *stream);
};
SAME_SIZE(rh_kernel);
SAME_MEMBER(rh_kernel, arguments_size);
SAME_MEMBER(rh_kernel, on_host);
SAME_MEMBER(rh_kernel, on_cuda);

struct old_rh_collective {
    rh_call call;
    const void *input;
    void *output;
    int count;
    MPI_Datatype type;
    MPI_Op op;
    int root;
    rh_memory memory;
    const int *input_counts, *output_counts;
    MPI_Comm comm;
    bool emulate;
};
SAME_SIZE(rh_collective);
SAME_MEMBER(rh_collective, call);
SAME_MEMBER(rh_collective, input);
SAME_MEMBER(rh_collective, output);
SAME_MEMBER(rh_collective, count);
SAME_MEMBER(rh_collective, type);
SAME_MEMBER(rh_collective, op);
SAME_MEMBER(rh_collective, root);
SAME_MEMBER(rh_collective, memory);
SAME_MEMBER(rh_collective, input_counts);
SAME_MEMBER(rh_collective, output_counts);
SAME_MEMBER(rh_collective, comm);
SAME_MEMBER(rh_collective, emulate);

struct old_rh_options {
    const char *device;
    rh_staging staging;
    bool picks_gpu;
};
SAME_SIZE(rh_options);
SAME_MEMBER(rh_options, device);
SAME_MEMBER(rh_options, staging);
SAME_MEMBER(rh_options, picks_gpu);

struct old_rh_hooks {
    void *data;
    void (*save)(void *data);
    void (*restore)(void *data);
    double (*digest)(void *data);
};
SAME_SIZE(rh_hooks);
SAME_MEMBER(rh_hooks, data);
SAME_MEMBER(rh_hooks, save);
SAME_MEMBER(rh_hooks, restore);
SAME_MEMBER(rh_hooks, digest);

struct old_rh_outcome {
    int winner;
    int count;
    bool significant;
    double gain;
    double baseline_us, winner_us;
};
SAME_SIZE(rh_outcome);
SAME_MEMBER(rh_outcome, winner);
SAME_MEMBER(rh_outcome, count);
SAME_MEMBER(rh_outcome, significant);
SAME_MEMBER(rh_outcome, gain);
SAME_MEMBER(rh_outcome, baseline_us);
SAME_MEMBER(rh_outcome, winner_us);

struct old_rh_neighbourhood {
    MPI_Comm comm;
    bool from_topology;
    int source_count, destination_count;
    const int *sources, *destinations;
};
SAME_SIZE(rh_neighbourhood);
SAME_MEMBER(rh_neighbourhood, comm);
SAME_MEMBER(rh_neighbourhood, from_topology);
SAME_MEMBER(rh_neighbourhood, source_count);
SAME_MEMBER(rh_neighbourhood, destination_count);
SAME_MEMBER(rh_neighbourhood, sources);
SAME_MEMBER(rh_neighbourhood, destinations);

struct old_rh_blocks {
    const void *buffer;
    int count;
    MPI_Datatype type;
    const int *counts;
    const int *displacements;
};
SAME_SIZE(rh_blocks);
SAME_MEMBER(rh_blocks, buffer);
SAME_MEMBER(rh_blocks, count);
SAME_MEMBER(rh_blocks, type);
SAME_MEMBER(rh_blocks, counts);
SAME_MEMBER(rh_blocks, displacements);

struct old_rh_sparse_options {
    const char *algorithm;
    rh_memory memory;
    const char *device;
    int ranks_per_node;
};
SAME_SIZE(rh_sparse_options);
SAME_MEMBER(rh_sparse_options, algorithm);
SAME_MEMBER(rh_sparse_options, memory);
SAME_MEMBER(rh_sparse_options, device);
SAME_MEMBER(rh_sparse_options, ranks_per_node);

struct old_rh_parameter {
    const char *name, *default_value, *help;
};
SAME_SIZE(rh_parameter);
SAME_MEMBER(rh_parameter, name);
SAME_MEMBER(rh_parameter, default_value);
SAME_MEMBER(rh_parameter, help);

struct old_rh_workload {
    int version;
    const char *name;
    const rh_parameter *parameters;
    size_t state_size;
    bool (*create)(void *state, rh_step *step, const rh_settings *settings, rh_error *error);
    void (*prepare)(void *state, int number);
    void (*check)(void *state, int number, rh_check *check);
    void (*destroy)(void *state);
};
SAME_SIZE(rh_workload);
SAME_MEMBER(rh_workload, version);
SAME_MEMBER(rh_workload, name);
SAME_MEMBER(rh_workload, parameters);
SAME_MEMBER(rh_workload, state_size);
SAME_MEMBER(rh_workload, create);
SAME_MEMBER(rh_workload, prepare);
SAME_MEMBER(rh_workload, check);
SAME_MEMBER(rh_workload, destroy);

/* A declaration that differs from the header's is an error. */
/* NOLINTBEGIN(readability-redundant-declaration) */
#ifdef __cplusplus
extern "C" {
#endif

void rh_error_set(rh_error *error, rh_status status, const char *format, ...);
typedef struct rh_step rh_step;
typedef int (*rh_cpu_body)(void *data, int piece, int pieces);
typedef int (*rh_gpu_body)(void *data, void *stream);
MPI_Comm rh_step_comm(const rh_step *step);
int rh_step_rank(const rh_step *step);
int rh_step_ranks(const rh_step *step);
void *rh_step_swap(rh_step *step, const void *items, int item_bytes, const int *sent_counts,
                   int *received_counts);
void *rh_step_common(rh_step *step, size_t bytes, void (*release)(void *common));
const char *rh_step_device(const rh_step *step);
void *rh_step_allocate(rh_step *step, rh_memory memory, size_t bytes);
void rh_step_transfer(rh_step *step, void *to, const void *from, size_t bytes);
void *rh_step_upload(rh_step *step, const void *from, size_t bytes);
void rh_step_cpu(rh_step *step, const char *name, rh_cpu_body body, void *data);
void rh_step_gpu(rh_step *step, const char *name, rh_gpu_body body, void *data);
void rh_step_kernel(rh_step *step, const char *name, const rh_kernel *kernel, size_t count,
                    const void *arguments);
void rh_step_copy(rh_step *step, const char *name, rh_memory where, void *to, const void *from,
                  size_t bytes);
void rh_step_send(rh_step *step, const char *name, const char *channel, rh_memory memory);
void rh_step_recv(rh_step *step, const char *name, const char *channel, rh_memory memory);
void rh_step_message(rh_step *step, const void *buffer, int count, MPI_Datatype type, int peer);
void rh_step_exchange(rh_step *step, const char *name, const char *channel, rh_memory memory);
void rh_step_outgoing(rh_step *step, const void *buffer, int count, MPI_Datatype type, int peer);
void rh_step_incoming(rh_step *step, const void *buffer, int count, MPI_Datatype type, int peer);
void rh_step_collective(rh_step *step, const char *name, const rh_collective *collective);
void rh_step_wait(rh_step *step, const char *name, const char *posted);
void rh_step_group(rh_step *step, const char *name);
void rh_step_choice(rh_step *step, const char *name);
void rh_step_end(rh_step *step);
void rh_step_after(rh_step *step, const char *name);
void rh_step_reads(rh_step *step, const char *name);
void rh_step_writes(rh_step *step, const char *name);
void rh_step_pieces(rh_step *step, int pieces);
rh_step *rh_step_create(MPI_Comm comm, const char *name, const rh_options *options,
                        rh_error *error);
bool rh_step_commit(rh_step *step, rh_error *error);
void rh_step_free(rh_step *step);
bool rh_step_run(rh_step *step, rh_error *error);
void *rh_step_stream(rh_step *step, int index);
bool rh_step_load(rh_step *step, const char *path, rh_error *error);
bool rh_step_save(rh_step *step, const char *path, rh_error *error);
void rh_step_hooks(rh_step *step, const rh_hooks *hooks);
bool rh_step_measure(rh_step *step, const char *path, rh_error *error);
bool rh_step_add_candidates(rh_step *step, const char *path, rh_error *error);
bool rh_step_time(rh_step *step, rh_outcome *outcome, rh_error *error);
bool rh_step_tune(rh_step *step, int steps, rh_error *error);
bool rh_step_outcome(const rh_step *step, rh_outcome *outcome);
typedef struct rh_sparse rh_sparse;
rh_sparse *rh_sparse_gather(rh_neighbourhood neighbourhood, rh_blocks send, rh_blocks receive,
                            const rh_sparse_options *options, rh_error *error);
rh_sparse *rh_sparse_alltoall(rh_neighbourhood neighbourhood, rh_blocks send, rh_blocks receive,
                              const rh_sparse_options *options, rh_error *error);
rh_sparse *rh_sparse_reduce(rh_neighbourhood neighbourhood, rh_blocks send, rh_blocks receive,
                            MPI_Op op, const rh_sparse_options *options, rh_error *error);
void rh_sparse_free(rh_sparse *sparse);
bool rh_sparse_start(rh_sparse *sparse, rh_error *error);
bool rh_sparse_test(rh_sparse *sparse, bool *done, rh_error *error);
bool rh_sparse_wait(rh_sparse *sparse, rh_error *error);
const char *rh_sparse_algorithm_name(int index);
bool rh_sparse_use(rh_sparse *sparse, const char *algorithm, rh_error *error);
const char *rh_sparse_algorithm(const rh_sparse *sparse);
bool rh_sparse_save(const rh_sparse *sparse, const char *path, rh_error *error);
bool rh_sparse_load(rh_sparse *sparse, const char *path, rh_error *error);
typedef struct rh_settings rh_settings;
typedef struct rh_check rh_check;
const char *rh_setting(const rh_settings *settings, const char *name);
bool rh_setting_int(const rh_settings *settings, const char *name, int least, int most, int *value,
                    rh_error *error);
bool rh_check_value(rh_check *check, const char *what, size_t index, double value, double reference,
                    double tolerance);
void rh_check_figure(rh_check *check, const char *name, double value);
extern const rh_workload rehearse_workload;
void rh_checker_pause(bool is_paused);
bool rh_checker_enter(const char *call, const void *site, MPI_Comm comm);
void rh_checker_start(const char *call, const void *site, MPI_Comm comm);
void rh_checker_refuse(const char *call, const void *site, MPI_Comm comm, const char *why);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(readability-redundant-declaration) */

typedef struct {
    double *values;
} zero_arguments;

RH_KERNEL(frozen_zero, zero_arguments, a, i) { a->values[i] = 0; }
