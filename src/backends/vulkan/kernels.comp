/* The kernels that portable.h describes; the build defines which one this is. */
#version 450
#extension GL_EXT_control_flow_attributes : require
#ifdef MATRIX
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_NV_cooperative_matrix : require
#pragma use_vulkan_memory_model
#endif

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint BLOCK_VECTORS = 1;
layout(push_constant) uniform Arguments { uint first, blocks, steps; float seed, rate; };
layout(binding = 0) buffer Data { vec4 data[]; };
layout(binding = 1) writeonly buffer Results { float results[]; };

#define ITEM gl_LocalInvocationID.x
#define SIZE gl_WorkGroupSize.x
#define BLOCK ((first + gl_WorkGroupID.x) % blocks)

/* measure.c counts on four: 16 values for an item, or four matrices for a subgroup. */
const int CHAINS = 4;

#if defined(FP32) || defined(FP64)
#ifdef FP64
#define real4 dvec4
#else
#define real4 vec4
#endif

float work()
{
    real4 chains[CHAINS];
    [[unroll]] for (int c = 0; c < CHAINS; c++)
        chains[c] = real4(seed + ITEM + 4 * c + vec4(0, 1, 2, 3));
    real4 factor = real4(rate);
    for (uint step = 0; step < steps; step += 16)
        [[unroll]] for (int repeat = 0; repeat < 16; repeat++)
            [[unroll]] for (int c = 0; c < CHAINS; c++)
                chains[c] = fma(chains[c], factor, chains[c]);
    real4 sums = (chains[0] + chains[1]) + (chains[2] + chains[3]);
    return float(sums.x + sums.y + sums.z + sums.w);
}

#elif defined(MATRIX)
#define Factor fcoopmatNV<16, gl_ScopeSubgroup, 16, 16>
#define Sum fcoopmatNV<32, gl_ScopeSubgroup, 16, 16>

float work()
{
    /* The rate is 2^-12, so a product adds 16 * (1/4)^2 = 1 to each element. */
    Factor factor = Factor(float16_t(rate * 1024));
    Sum chains[CHAINS];
    [[unroll]] for (int c = 0; c < CHAINS; c++)
        chains[c] = Sum(seed + c);
    for (uint step = 0; step < steps; step++)
        [[unroll]] for (int c = 0; c < CHAINS; c++)
            chains[c] = coopMatMulAddNV(factor, factor, chains[c]);
    /* Every element counts, or a part of each product could be left out. */
    float total = 0;
    [[unroll]] for (int c = 0; c < CHAINS; c++)
        for (int i = 0; i < chains[c].length(); i++)
            total += chains[c][i] - c;
    return round(total / (CHAINS * chains[0].length()));
}

#elif defined(FILL)
float work()
{
    uint block = BLOCK;
    for (uint i = ITEM; i < BLOCK_VECTORS; i += SIZE)
        data[block * BLOCK_VECTORS + i] = vec4(block % 512 + 1);
    return seed;
}

#elif defined(SUM)
/* Neighbouring items read neighbouring vectors, each with four reads in flight. */
float work()
{
    uint at = BLOCK * BLOCK_VECTORS + ITEM;
    vec4 sums = vec4(0);
    for (uint i = 0; i < BLOCK_VECTORS; i += 4 * SIZE, at += 4 * SIZE)
        sums += (data[at] + data[at + SIZE]) + (data[at + 2 * SIZE] + data[at + 3 * SIZE]);
    return seed + sums.x + sums.y + sums.z + sums.w;
}

#elif defined(EMPTY)
float work()
{
    return seed;
}
#endif

void main()
{
    float result = work();
    /* No result is negative, but the compiler cannot know, so every item does its work. */
    if (ITEM == 0 || result < 0)
        results[gl_WorkGroupID.x] = result;
}
