/* A best-fit allocator of addresses, with no memory behind them. */
#ifndef DP_DECIDE_FIT_ARENA_H
#define DP_DECIDE_FIT_ARENA_H

#include <stdint.h>

enum { DP_ARENA_CHUNKS = 16, DP_ARENA_HOLES = 32 };

struct dp_arena_span {
    uint64_t start, bytes;
    int chunk;
};

struct dp_arena {
    uint64_t chunk_bytes;
    int chunk_count;
    struct dp_arena_chunk {
        uint64_t capacity;
        uint64_t top;  /* nothing is in use from here on */
        uint64_t peak; /* the highest that `top` has been */
        int hole_count;
        struct dp_arena_span holes[DP_ARENA_HOLES]; /* below `top`, in no order */
    } chunks[DP_ARENA_CHUNKS];
};

/* `chunk_bytes` of 0 gives one endless chunk. A larger request gets a chunk of its own size. */
void dp_arena_init(struct dp_arena *arena, uint64_t chunk_bytes);
struct dp_arena_span dp_arena_take(struct dp_arena *arena, uint64_t bytes);
void dp_arena_give_back(struct dp_arena *arena, struct dp_arena_span span);

/* The memory that would have served every request so far. */
uint64_t dp_arena_peak(const struct dp_arena *arena);

#endif
