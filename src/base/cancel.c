#include "base/cancel.h"

#include <pthread.h>

void dp_run_or_undo(void (*work)(void *context), void (*undo)(void *context), void *context)
{
    pthread_cleanup_push(undo, context);
    work(context);
    pthread_cleanup_pop(0);
}
