/* The fft workload, in the manner of NAS FT: each step advances a spectrum in time, and takes it to
 * real space by a 3-D FFT with a transpose. */
#include "fft.h"

#include <complex.h>
#include <math.h>

/* The sides of a plane are primes, which cost the most arithmetic for each byte that is sent. With
 * powers of two, a slow link leaves next to nothing to overlap. */
static const rh_parameter PARAMETERS[] = {
    {"nx", "47", "points along x"},
    {"ny", "43", "points along y, which the ranks divide after the transpose"},
    {"nz", "16", "points along z, which they divide before it"},
    {"chunks", "16", "the most parts into which the pipelined transpose may be cut"},
    {NULL, NULL, NULL},
};

enum { MOST_SIDE = 1024 }; /* so that an int can count the points */
enum { X, Y, Z, AXES };

typedef struct {
    slab slab;
    double complex *on_host; /* room for the rank's spectrum, or its field */
    double complex factors[AXES][MOST_SIDE];
} fft;

static bool create(void *state, rh_step *step, const rh_settings *settings, rh_error *error) {
    fft *f = state;
    slab *s = &f->slab;
    s->step = step;
    s->grid.rank = rh_step_rank(step);
    s->grid.ranks = rh_step_ranks(step);
    if (!(rh_setting_int(settings, "nx", 1, MOST_SIDE, &s->grid.nx, error) &&
          rh_setting_int(settings, "ny", 1, MOST_SIDE, &s->grid.ny, error) &&
          rh_setting_int(settings, "nz", 1, MOST_SIDE, &s->grid.nz, error) &&
          rh_setting_int(settings, "chunks", 1, MOST_CHUNKS, &s->chunk_count, error)))
        return false;
    if (!slab_describe(s, error)) return false;
    size_t bytes = spectrum_bytes(s) > field_bytes(s) ? spectrum_bytes(s) : field_bytes(s);
    f->on_host = rh_step_allocate(step, RH_HOST, bytes);
    return true;
}

/* The first spectrum is a product of one irregular factor for each axis. So is every later one, and
 * so is its transform: the reference needs only three 1-D sums, however large the grid. */
static double complex first_mode(int axis, int k, int size) {
    return (1.5 + sin(k * k + axis)) * cexp(I * (k * k * (k + 1.0) + axis)) / sqrt(size);
}

/* By the definition of the transform, with no FFT. */
static double complex field_factor(int axis, int at, int size, int steps) {
    double complex sum = 0;
    for (int k = 0; k < size; k++)
        sum += first_mode(axis, k, size) *
               cexp(I * (steps * turn_of(k, size) + 2 * M_PI * (k * at % size) / size));
    return sum;
}

/* The factors of the spectrum for no steps, and otherwise of the field after so many. */
static void find_factors(fft *f, int steps) {
    int sizes[AXES] = {f->slab.grid.nx, f->slab.grid.ny, f->slab.grid.nz};
    for (int axis = 0; axis < AXES; axis++)
        for (int i = 0; i < sizes[axis]; i++)
            f->factors[axis][i] = steps ? field_factor(axis, i, sizes[axis], steps)
                                        : first_mode(axis, i, sizes[axis]);
}

/* Point `index` of an array that begins at `first_z` and holds the range `y`. */
static double complex product_at(const fft *f, size_t index, int first_z, range y) {
    int nx = f->slab.grid.nx;
    int line = (int)index / nx;
    return f->factors[Z][first_z + line / y.count] * f->factors[Y][y.first + line % y.count] *
           f->factors[X][(int)index % nx];
}

/* Each later step goes on from the one before. */
static void prepare(void *state, int number) {
    fft *f = state;
    const slab *s = &f->slab;
    for (size_t i = 0; i < field_bytes(s) / sizeof(point); i++) f->on_host[i] = NAN;
    rh_step_transfer(s->step, s->field, f->on_host, field_bytes(s));
    if (number > 0) return;
    find_factors(f, 0);
    for (size_t i = 0; i < spectrum_bytes(s) / sizeof(point); i++)
        f->on_host[i] = product_at(f, i, s->own_z.first, (range){0, s->grid.ny});
    rh_step_transfer(s->step, s->spectrum, f->on_host, spectrum_bytes(s));
}

static void check_field(void *state, int number, rh_check *check) {
    fft *f = state;
    const slab *s = &f->slab;
    rh_step_transfer(s->step, f->on_host, s->field, field_bytes(s));
    find_factors(f, number + 1);
    double squares = 0;
    for (size_t i = 0; i < field_bytes(s) / sizeof(point); i++) {
        double complex value = f->on_host[i];
        double complex reference = product_at(f, i, 0, s->own_y);
        rh_check_value(check, "field.re", i, creal(value), creal(reference), 1e-8);
        rh_check_value(check, "field.im", i, cimag(value), cimag(reference), 1e-8);
        squares += creal(value * conj(value));
    }
    MPI_Allreduce(MPI_IN_PLACE, &squares, 1, MPI_DOUBLE, MPI_SUM, rh_step_comm(s->step));
    if (number == 0) rh_check_figure(check, "norm", sqrt(squares));
}

static void destroy(void *state) {
    slab *s = &((fft *)state)->slab;
    for (int i = 0; i < s->transform_count; i++) transform_free(&s->transforms[i]);
    for (int i = 0; i < s->type_count; i++) MPI_Type_free(&s->types[i].type);
}

const rh_workload rehearse_workload = {
    RH_WORKLOAD_VERSION, "fft", PARAMETERS, sizeof(fft), create, prepare, check_field, destroy};
