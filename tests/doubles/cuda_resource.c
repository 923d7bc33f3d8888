/* The list of all that contexts own, against which each handle and address is checked. */
#include "cuda_double.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static struct resource *resources;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

CUresult misuse(const char *what, CUresult result)
{
    char word[64];
    (void)snprintf(word, sizeof word, "!%s", what);
    machine_log(word);
    double_sweep.misuses++;
    return result;
}

void *resource_new(enum kind kind, CUcontext context, size_t size, uint64_t address, size_t bytes)
{
    struct resource *resource = calloc(1, size);
    if (!resource)
        abort();
    pthread_mutex_lock(&lock);
    *resource =
        (struct resource){kind, context, address ? address : (uintptr_t)resource, bytes, resources};
    resources = resource;
    double_sweep.held++;
    pthread_mutex_unlock(&lock);
    return resource;
}

void *resource_holding(enum kind kind, uint64_t address, size_t bytes)
{
    pthread_mutex_lock(&lock);
    struct resource *found = resources;
    while (found && (found->kind != kind || !found->context || address < found->address ||
                     address + bytes > found->address + found->bytes))
        found = found->next;
    pthread_mutex_unlock(&lock);
    return found;
}

void *resource_find(enum kind kind, uint64_t address, CUcontext context)
{
    struct resource *found = resource_holding(kind, address, kind >= DEVICE_MEMORY);
    return found && found->address == address && found->context == context ? found : NULL;
}

void resource_free(void *resource)
{
    pthread_mutex_lock(&lock);
    struct resource **link = &resources;
    while (*link != resource)
        link = &(*link)->next;
    *link = (*link)->next;
    double_sweep.held--;
    pthread_mutex_unlock(&lock);
    free(resource);
}

/* They stay in the list, where nothing finds them, so that only the log reports them. */
void resources_abandon(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (struct resource *resource = resources; resource; resource = resource->next) {
        if (resource->context == context) {
            resource->context = NULL;
            misuse("leak", CUDA_SUCCESS);
        }
    }
    context->allocated = 0;
    pthread_mutex_unlock(&lock);
}
