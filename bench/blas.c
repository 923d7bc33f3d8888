/* Prints OpenBLAS's kernel, then the median seconds of one square, row-major operation:
 * blas gemm|gemv|gemv-transposed f32|f64 SIDE. */
#include "timing.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112, HUGE_PAGE = 2 << 20, MOST_RUNS = 20000 };

static void (*sgemm)(int, int, int, int, int, int, float, void *, int, void *, int, float, void *,
                     int);
static void (*dgemm)(int, int, int, int, int, int, double, void *, int, void *, int, double, void *,
                     int);
static void (*sgemv)(int, int, int, int, float, void *, int, void *, int, float, void *, int);
static void (*dgemv)(int, int, int, int, double, void *, int, void *, int, double, void *, int);
static char *(*kernel_name)(void);

struct job {
    bool gemm, f64;
    int form, side;
    void *a, *b, *c;
};

static bool load(void)
{
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    return library && (*(void **)&sgemm = dlsym(library, "cblas_sgemm")) &&
           (*(void **)&dgemm = dlsym(library, "cblas_dgemm")) &&
           (*(void **)&sgemv = dlsym(library, "cblas_sgemv")) &&
           (*(void **)&dgemv = dlsym(library, "cblas_dgemv")) &&
           (*(void **)&kernel_name = dlsym(library, "openblas_get_corename"));
}

/* On huge pages, as NumPy puts its arrays. */
static void *matrix(const struct job *job, int columns)
{
    size_t count = (size_t)job->side * (size_t)columns;
    size_t bytes = (count * (job->f64 ? 8 : 4) / HUGE_PAGE + 1) * HUGE_PAGE;
    void *data = aligned_alloc(HUGE_PAGE, bytes);
    if (!data)
        exit(1);
    madvise(data, bytes, MADV_HUGEPAGE);
    for (size_t i = 0; i < count; i++)
        if (job->f64)
            ((double *)data)[i] = (double)(i % 97) / 97;
        else
            ((float *)data)[i] = (float)(i % 97) / 97;
    return data;
}

static void multiply(const struct job *job)
{
    int n = job->side;
    if (job->gemm && job->f64)
        dgemm(ROW_MAJOR, AS_IS, AS_IS, n, n, n, 1, job->a, n, job->b, n, 0, job->c, n);
    else if (job->gemm)
        sgemm(ROW_MAJOR, AS_IS, AS_IS, n, n, n, 1, job->a, n, job->b, n, 0, job->c, n);
    else if (job->f64)
        dgemv(ROW_MAJOR, job->form, n, n, 1, job->a, n, job->b, 1, 0, job->c, 1);
    else
        sgemv(ROW_MAJOR, job->form, n, n, 1, job->a, n, job->b, 1, 0, job->c, 1);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    static double times[MOST_RUNS];
    static struct job job;
    if (argc != 4 || !load())
        return 1;
    job.gemm = strcmp(argv[1], "gemm") == 0;
    job.form = strcmp(argv[1], "gemv-transposed") == 0 ? TRANSPOSED : AS_IS;
    job.f64 = strcmp(argv[2], "f64") == 0;
    job.side = (int)strtol(argv[3], NULL, 10);
    job.a = matrix(&job, job.side);
    job.b = matrix(&job, job.gemm ? job.side : 1);
    job.c = matrix(&job, job.gemm ? job.side : 1);
    size_t runs = 0;
    for (double start = seconds_now(); runs < MOST_RUNS && seconds_now() - start < 0.1; runs++) {
        double before = seconds_now();
        multiply(&job);
        times[runs] = seconds_now() - before;
    }
    qsort(times, runs, sizeof *times, ascending);
    printf("%s %g\n", kernel_name(), times[(runs - 1) / 2]);
    return 0;
}
