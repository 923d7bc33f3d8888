/* PTX has no macros of its own, so C's unroll the loops and share the kernels' common parts. */
#include "backends/cuda/kernels.h"

#include "base/error.h"

#include <math.h>

#define RATE 0.001             /* a vector step is x += x * RATE */
#define PRODUCT 1.5            /* of the matrix operands, whose elements are all 3 and all 0.5 */
#define MIX 0x1E3779B97F4A7C15 /* word i of the data is i * MIX */
enum { SEEDS = 4 };

// clang-format off
#define QUOTED(text) #text
#define TEXT(macro) QUOTED(macro)
#define TIMES_4(text) text text text text
#define EACH_OF_16(line, type) \
    line(type, 0) line(type, 1) line(type, 2) line(type, 3) \
    line(type, 4) line(type, 5) line(type, 6) line(type, 7) \
    line(type, 8) line(type, 9) line(type, 10) line(type, 11) \
    line(type, 12) line(type, 13) line(type, 14) line(type, 15)

#define KERNEL(name, body) \
    ".visible .entry " name "(.param .u64 p_tally, .param .u64 p_data, .param .u32 p_count)\n" \
    "{\n" \
    ".reg .u32 thread, block, count, index;\n" \
    ".reg .u64 tally, data, offset, result;\n" \
    "ld.param.u64 tally, [p_tally];\n" \
    "ld.param.u64 data, [p_data];\n" \
    "ld.param.u32 count, [p_count];\n" \
    "cvta.to.global.u64 tally, tally;\n" \
    "cvta.to.global.u64 data, data;\n" \
    "mov.u32 thread, %tid.x;\n" \
    "mov.u32 block, %ctaid.x;\n" \
    body \
    "ret;\n" \
    "}\n"

/* Blocks take turns at 32 rows, since atomics on one address would queue. */
#define TALLY_RESULT \
    "and.b32 index, block, 31;\n" \
    "mad.lo.u32 index, index, 256, thread;\n" \
    "mad.wide.u32 tally, index, 8, tally;\n" \
    "red.global.add.u64 [tally], result;\n"

/* Seeds differ within a warp, or the JIT could move the work to the scalar unit. */
#define SEED_CHAIN(type, i) "add.rn." type " x" #i ", seed, " #i ".5;\n"
#define ADD_CHAIN(type, i) "add.rn." type " total, total, x" #i ";\n"
#define RESULT_f32 "mov.b32 index, total;\n" "cvt.u64.u32 result, index;\n"
#define RESULT_f64 "mov.b64 result, total;\n"
#define ARITHMETIC(name, type, operands, step) KERNEL(name, \
    ".reg .pred more;\n" \
    ".reg ." #type " seed, total, x<16>;\n" \
    operands \
    "and.b32 index, thread, 3;\n" \
    "cvt.rn." #type ".u32 seed, index;\n" \
    EACH_OF_16(SEED_CHAIN, #type) \
    "trip:\n" \
    ".pragma \"nounroll\";\n" \
    TIMES_4(TIMES_4(step)) \
    "sub.u32 count, count, 1;\n" \
    "setp.ne.u32 more, count, 0;\n" \
    "@more bra.uni trip;\n" \
    "mov." #type " total, 0.0;\n" \
    EACH_OF_16(ADD_CHAIN, #type) \
    RESULT_##type \
    TALLY_RESULT)

/* With one register and a constant, no FMA can meet a register bank conflict. */
#define GROW_CHAIN(type, i) "fma.rn." type " x" #i ", x" #i ", " TEXT(RATE) ", x" #i ";\n"

/* All 16 loads are independent and 16 bytes wide, and neighbouring blocks read neighbouring
 * chunks, which is the order that DRAM serves best. */
#define LOAD_PAIR(type, i) \
    "ld.global.v2." type " {low" #i ", high" #i "}, [data+" #i "*4096];\n"
#define ADD_PAIR(type, i) \
    "add." type " result, result, low" #i ";\n" \
    "add." type " result, result, high" #i ";\n"

#define PROGRAM(version, target) \
    ".version " version "\n" \
    ".target " target "\n" \
    ".address_size 64\n" \
    ARITHMETIC("fp32", f32, "", EACH_OF_16(GROW_CHAIN, "f32")) \
    ARITHMETIC("fp64", f64, "", EACH_OF_16(GROW_CHAIN, "f64")) \
    KERNEL("fill", \
        "mad.lo.u32 index, block, 256, thread;\n" \
        "mad.wide.u32 data, index, 8, data;\n" \
        "cvt.u64.u32 offset, index;\n" \
        "mul.lo.u64 result, offset, " TEXT(MIX) ";\n" \
        "st.global.u64 [data], result;\n") \
    KERNEL("scan", \
        ".reg .u64 low<16>, high<16>;\n" \
        "rem.u32 index, block, count;\n" \
        "mad.wide.u32 data, index, 65536, data;\n" \
        "mad.wide.u32 data, thread, 16, data;\n" \
        EACH_OF_16(LOAD_PAIR, "u64") \
        "mov.u64 result, 0;\n" \
        EACH_OF_16(ADD_PAIR, "u64") \
        TALLY_RESULT) \
    KERNEL("touch", \
        "mov.u64 result, 1;\n" \
        TALLY_RESULT)

#define OPERANDS(type, a, b) \
    ".reg ." type " a, b;\n" \
    "mov." type " a, " a ";\n" \
    "mov." type " b, " b ";\n"
#define FP16_OPERANDS OPERANDS("b32", "0x42004200", "0x38003800")
#define BF16_OPERANDS OPERANDS("b32", "0x40404040", "0x3F003F00")
#define FP64_OPERANDS OPERANDS("f64", "3.0", "0.5")

/* The chains are the accumulators, of which one instruction takes two, four or eight. */
#define MMA(form, inputs, chains) \
    "mma.sync.aligned." form " {" chains "}, " inputs ", {" chains "};\n"
#define BY_TWOS(form, inputs) \
    MMA(form, inputs, "x0, x1") MMA(form, inputs, "x2, x3") \
    MMA(form, inputs, "x4, x5") MMA(form, inputs, "x6, x7") \
    MMA(form, inputs, "x8, x9") MMA(form, inputs, "x10, x11") \
    MMA(form, inputs, "x12, x13") MMA(form, inputs, "x14, x15")
#define BY_FOURS(form, inputs) \
    MMA(form, inputs, "x0, x1, x2, x3") MMA(form, inputs, "x4, x5, x6, x7") \
    MMA(form, inputs, "x8, x9, x10, x11") MMA(form, inputs, "x12, x13, x14, x15")
#define BY_EIGHTS(form, inputs) \
    MMA(form, inputs, "x0, x1, x2, x3, x4, x5, x6, x7") \
    MMA(form, inputs, "x8, x9, x10, x11, x12, x13, x14, x15")

#define BF16_MATRIX ARITHMETIC("matrix", f32, BF16_OPERANDS, \
    BY_FOURS("m16n8k16.row.col.f32.bf16.bf16.f32", "{a, a, a, a}, {b, b}"))

static const struct dp_cuda_program programs[] = {
    /* Hopper's FP64 units need the larger shape to reach their rate. */
    {900, 11080, "mma.sync BF16", 16, 8,
     PROGRAM("7.8", "sm_90")
     BF16_MATRIX
     ARITHMETIC("matrix_fp64", f64, FP64_OPERANDS,
                BY_FOURS("m16n8k8.row.col.f64.f64.f64.f64", "{a, a, a, a}, {b, b}"))},
    {800, 11000, "mma.sync BF16", 16, 4,
     PROGRAM("7.0", "sm_80")
     BF16_MATRIX
     ARITHMETIC("matrix_fp64", f64, FP64_OPERANDS,
                BY_TWOS("m8n8k4.row.col.f64.f64.f64.f64", "{a}, {b}"))},
    {705, 10020, "mma.sync FP16", 8, 0,
     PROGRAM("6.5", "sm_75")
     ARITHMETIC("matrix", f32, FP16_OPERANDS,
                BY_FOURS("m16n8k8.row.col.f32.f16.f16.f32", "{a, a}, {b}"))},
    {700, 10010, "mma.sync FP16", 4, 0,
     PROGRAM("6.4", "sm_70")
     ARITHMETIC("matrix", f32, FP16_OPERANDS,
                BY_EIGHTS("m8n8k4.row.col.f32.f16.f16.f32", "{a, a}, {b, b}"))},
    {300, 6000, NULL, 0, 0, PROGRAM("4.0", "sm_30")},
};
// clang-format on

const struct dp_cuda_program *dp_cuda_program_for(int capability, int driver)
{
    for (size_t i = 0; i < DP_COUNT(programs); i++)
        if (capability >= programs[i].capability && driver >= programs[i].driver)
            return &programs[i];
    return NULL;
}

/* Matrix steps stay exact, and IEEE 754 fixes every bit of the others. */
static double run_chain(double x, bool fp64, int depth, unsigned steps)
{
    if (depth > 1)
        return x + PRODUCT * depth * steps;
    for (unsigned step = 0; step < steps; step++)
        x = fp64 ? fma(x, RATE, x) : fmaf((float)x, (float)RATE, (float)x);
    return x;
}

static uint64_t thread_result(int seed, bool fp64, int depth, unsigned steps)
{
    union {
        double value;
        uint64_t bits;
    } wide = {0};
    union {
        float value;
        uint32_t bits;
    } narrow = {0};
    for (int chain = 0; chain < DP_CUDA_CHAINS; chain++) {
        double x = run_chain(seed + chain + 0.5, fp64, depth, steps);
        wide.value += x;
        narrow.value += (float)x;
    }
    return fp64 ? wide.bits : narrow.bits;
}

uint64_t dp_cuda_block_result(bool fp64, int depth, unsigned trips)
{
    uint64_t sum = 0;
    for (int seed = 0; seed < SEEDS; seed++)
        sum += thread_result(seed, fp64, depth, trips * DP_CUDA_TRIP);
    return sum * (DP_CUDA_BLOCK / SEEDS);
}

uint64_t dp_cuda_scan_result(uint64_t words)
{
    return words * (words - 1) / 2 * MIX;
}
