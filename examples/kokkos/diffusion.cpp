// Diffusion on a ring, with Kokkos kernels in the order that Rehearse chooses.
//
// usage: diffusion                  runs the ops as described
//        diffusion measure GRAPH    first writes the graph for `rehearse search`
//        diffusion load DIR         runs the winner in a results folder, or a schedule file
#include <Kokkos_Core.hpp>
#include <rehearse/rehearse.h>

#include <cmath>
#include <cstdio>
#include <functional>
#include <list>
#include <map>
#include <string>

using Space = Kokkos::DefaultExecutionSpace;
using Range = Kokkos::RangePolicy<Space>;
using Field = Kokkos::View<double *, Space>;
using Launch = std::function<void(const Space &)>;

constexpr int CELLS = 100000, STEPS = 50; // cells on each rank, between two ghosts
constexpr int WAVELENGTH = 64;            // roughly, in cells
constexpr double PI = 3.14159265358979323846;

#ifdef KOKKOS_ENABLE_CUDA
constexpr const char *DEVICE = "cuda";
constexpr rh_memory MEMORY = RH_DEVICE;

// Each launch becomes a gpu op, and gets an execution space on the stream that the schedule chose.
class Kernels {
  public:
    explicit Kernels(rh_step *step) : step(step) {
        for (int i = 0; i < 2; i++) space_on(rh_step_stream(step, i)); // now, not in a timed step
    }

    void add(const char *name, Launch launch) {
        ops.emplace_back([this, launch](void *stream) { launch(space_on(stream)); });
        rh_step_gpu(step, name, run, &ops.back());
    }

  private:
    using Op = std::function<void(void *stream)>;

    static int run(void *op, void *stream) {
        (*static_cast<Op *>(op))(stream);
        return 0;
    }

    const Kokkos::Cuda &space_on(void *stream) {
        return spaces.try_emplace(stream, static_cast<cudaStream_t>(stream)).first->second;
    }

    rh_step *step;
    std::list<Op> ops;
    std::map<void *, Kokkos::Cuda> spaces;
};
#else
constexpr const char *DEVICE = "none";
constexpr rh_memory MEMORY = RH_HOST;

// Each launch becomes a cpu op, which must have ended when it returns.
class Kernels {
  public:
    explicit Kernels(rh_step *step) : step(step) {}

    void add(const char *name, Launch launch) {
        ops.push_back(std::move(launch));
        rh_step_cpu(step, name, run, &ops.back());
    }

  private:
    static int run(void *op, int, int) {
        (*static_cast<Launch *>(op))(Space());
        Space().fence();
        return 0;
    }

    rh_step *step;
    std::list<Launch> ops;
};
#endif

struct Ring {
    int rank, ranks;
    Field now{"now", CELLS + 2}, next{"next", CELLS + 2};

    // The start is a wave that fits the ring. Each step only damps it, by a known factor.
    double angle_per_cell() const {
        return 2 * PI * std::floor(1.0 * CELLS * ranks / WAVELENGTH) / (1.0 * CELLS * ranks);
    }
    double exact(int cell, int steps) const {
        double damping = std::pow((1 + std::cos(angle_per_cell())) / 2, steps);
        return damping * std::cos(angle_per_cell() * (1.0 * rank * CELLS + cell));
    }
};

static void set_up(const Ring &ring) {
    auto values = Kokkos::create_mirror_view(ring.now);
    for (int i = 1; i <= CELLS; i++) values(i) = ring.exact(i, 0);
    Kokkos::deep_copy(ring.now, values);
}

static double largest_error(const Ring &ring) {
    auto values = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), ring.now);
    double error = 0;
    for (int i = 1; i <= CELLS; i++)
        error = std::fmax(error, std::fabs(values(i) - ring.exact(i, STEPS)));
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return error;
}

// Smooths `count` cells that lie `stride` apart.
struct Smooth {
    Field now, next;
    int first, stride, count;

    KOKKOS_FUNCTION void operator()(int k) const {
        int i = first + k * stride;
        next(i) = (now(i - 1) + 2 * now(i) + now(i + 1)) / 4;
    }
    void operator()(const Space &space) const {
        Kokkos::parallel_for(Range(space, 0, count), *this);
    }
};

static void describe_messages(rh_step *step, const Ring &ring) {
    int left = (ring.rank + ring.ranks - 1) % ring.ranks, right = (ring.rank + 1) % ring.ranks;
    double *cells = ring.now.data();
    // Messages match in order, and on a ring of two the neighbours are one rank.
    rh_step_recv(step, "recv", "ghosts", MEMORY);
    rh_step_message(step, cells + CELLS + 1, 1, MPI_DOUBLE, right);
    rh_step_message(step, cells, 1, MPI_DOUBLE, left);
    rh_step_writes(step, "ghosts");
    rh_step_send(step, "send", "ghosts", MEMORY);
    rh_step_message(step, cells + 1, 1, MPI_DOUBLE, left);
    rh_step_message(step, cells + CELLS, 1, MPI_DOUBLE, right);
    rh_step_reads(step, "now");
    rh_step_wait(step, "received", "recv");
    rh_step_wait(step, "sent", "send");
}

static void describe_kernels(rh_step *step, const Ring &ring, Kernels &kernels) {
    kernels.add("inside", Smooth{ring.now, ring.next, 2, 1, CELLS - 2});
    rh_step_reads(step, "now");
    rh_step_writes(step, "next inside");
    kernels.add("ends", Smooth{ring.now, ring.next, 1, CELLS - 1, 2});
    rh_step_reads(step, "now");
    rh_step_reads(step, "ghosts");
    rh_step_writes(step, "next ends");
    kernels.add("advance",
                [&ring](const Space &space) { Kokkos::deep_copy(space, ring.now, ring.next); });
    rh_step_reads(step, "next inside");
    rh_step_reads(step, "next ends");
    rh_step_writes(step, "now");
    rh_step_writes(step, "ghosts");
}

// Kokkos' objects are gone on return, before the streams that they wrap.
static bool solve(rh_step *step, const std::string &mode, const char *path, rh_error *error) {
    Ring ring{};
    MPI_Comm_rank(MPI_COMM_WORLD, &ring.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ring.ranks);
    set_up(ring);
    Kernels kernels(step);
    describe_messages(step, ring);
    describe_kernels(step, ring, kernels);
    rh_step_state(step, ring.now.data(), ring.now.size(), MPI_DOUBLE, MEMORY);

    if (!rh_step_commit(step, error)) return false;
    if (mode == "measure" && !rh_step_measure(step, path, error)) return false;
    if (mode == "load" && !rh_step_load(step, path, error)) return false;
    for (int i = 0; i < STEPS; i++)
        if (!rh_step_run(step, error)) return false;
    if (!rh_step_sync(step, error)) return false;

    double wrong_by = largest_error(ring);
    if (ring.rank == 0) std::printf("error %.3g\n", wrong_by);
    return wrong_by < 1e-9 || RH_FAIL(error, "the result is wrong");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    Kokkos::initialize(argc, argv); // picks the GPU, which the step then keeps
    std::string mode = argc == 3 ? argv[1] : "";
    rh_error error;
    rh_options options{DEVICE, RH_STAGE_IF_NEEDED, false};
    rh_step *step = nullptr;
    if (argc == 1 || mode == "measure" || mode == "load")
        step = rh_step_create(MPI_COMM_WORLD, "diffusion", &options, &error);
    else
        RH_REFUSE(&error, "usage: diffusion [measure GRAPH | load DIR]");
    if (!step || !solve(step, mode, argv[argc - 1], &error)) {
        std::fprintf(stderr, "diffusion: %s\n", error.message);
        MPI_Abort(MPI_COMM_WORLD, error.status);
    }
    rh_step_free(step);
    Kokkos::finalize();
    MPI_Finalize();
}
