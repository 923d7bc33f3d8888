/* The kernels that portable.h describes. The host defines the widths of the vectors, FP32_WIDTH,
 * FP64_WIDTH (where there are doubles) and DATA_WIDTH, and also CHAINS and BLOCK_BYTES. */
#pragma OPENCL FP_CONTRACT ON

typedef struct {
    uint first, blocks, steps;
    float seed, rate;
} arguments;

/* Macros, since the language reserves these as names of types. */
#define float1 float
#define double1 double
#define PASTE(a, b) a##b
#define VECTOR(real, width) PASTE(real, width)
#define UNROLL _Pragma("unroll")
#define KERNEL(name) kernel void name(global data_t *data, global float *results, arguments given)

typedef VECTOR(float, DATA_WIDTH) data_t;
#define BLOCK_VECTORS (BLOCK_BYTES / (4 * DATA_WIDTH))
#define BLOCK ((given.first + (uint)get_group_id(0)) % given.blocks)

/* No result is negative, but the compiler cannot know, so every item does its work. */
void leave(global float *results, float result)
{
    if (get_local_id(0) == 0 || result < 0)
        results[get_group_id(0)] = result;
}

#define LANES(real, width)                                                                         \
    union {                                                                                        \
        VECTOR(real, width) whole;                                                                 \
        real lane[width];                                                                          \
    }

/* Contraction, since fma() is emulated where the device has none, and mad() is unfused on PoCL. */
#define GROW(name, real, width)                                                                    \
    KERNEL(name)                                                                                   \
    {                                                                                              \
        LANES(real, width) lanes;                                                                  \
        UNROLL for (int i = 0; i < width; i++) lanes.lane[i] = given.seed + get_local_id(0) + i;   \
        VECTOR(real, width) chains[CHAINS], rate = given.rate;                                     \
        UNROLL for (int c = 0; c < CHAINS; c++) chains[c] = lanes.whole + (real)(c * width);       \
        for (uint step = 0; step < given.steps; step += 16)                                        \
            UNROLL for (int repeat = 0; repeat < 16; repeat++)                                     \
                UNROLL for (int c = 0; c < CHAINS; c++) chains[c] = chains[c] * rate + chains[c];  \
        UNROLL for (int c = 1; c < CHAINS; c++) chains[0] += chains[c];                            \
        lanes.whole = chains[0];                                                                   \
        real total = 0;                                                                            \
        UNROLL for (int i = 0; i < width; i++) total += lanes.lane[i];                             \
        leave(results, (float)total);                                                              \
    }

GROW(grow_fp32, float, FP32_WIDTH)

#ifdef FP64_WIDTH
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
GROW(grow_fp64, double, FP64_WIDTH)
#endif

KERNEL(fill)
{
    uint block = BLOCK;
    data += (size_t)block * BLOCK_VECTORS;
    for (uint i = get_local_id(0); i < BLOCK_VECTORS; i += get_local_size(0))
        data[i] = (data_t)(block % 512 + 1);
    leave(results, given.seed);
}

/* Neighbouring items read neighbouring vectors, each with four reads in flight. */
KERNEL(sum)
{
    data += (size_t)BLOCK * BLOCK_VECTORS;
    uint size = get_local_size(0);
    data_t sums = 0;
    for (uint i = get_local_id(0); i < BLOCK_VECTORS; i += 4 * size)
        sums += (data[i] + data[i + size]) + (data[i + 2 * size] + data[i + 3 * size]);
    LANES(float, DATA_WIDTH) lanes = {sums};
    float total = given.seed;
    UNROLL for (int i = 0; i < DATA_WIDTH; i++) total += lanes.lane[i];
    leave(results, total);
}

KERNEL(empty)
{
    leave(results, given.seed);
}
