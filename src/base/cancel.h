/* Tidying up after a thread that ends in the middle of a call. */
#ifndef DP_BASE_CANCEL_H
#define DP_BASE_CANCEL_H

/* Runs `work`, and `undo` only if this thread is cancelled or exits inside it. */
void dp_run_or_undo(void (*work)(void *context), void (*undo)(void *context), void *context);

#endif
