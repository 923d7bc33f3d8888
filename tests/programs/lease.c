/* Uses leases as a program would: lease STEP... Each step prints a line.
 *
 *   take, try, share, cancel   take a lease: waiting, not waiting, reserving, or giving up when
 * told threads                    eight threads try at once, and keep what they get release the
 * newest lease fork                       a child releases its copies and ends orphan a child keeps
 * its copies until standard input ends select                     a plain selection pause until a
 * line comes */
#include <devpick.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 8, MOST = 64 };

struct attempt {
    devpick_lease_options options;
    devpick_lease *lease;
    char line[512];
};

static struct attempt attempts[MOST];
static size_t count;

static bool give_up(void *context, const char *reason)
{
    (void)context;
    printf("told %.*s\n", (int)strcspn(reason, "\n"), reason);
    return false;
}

static void *take(void *argument)
{
    struct attempt *attempt = argument;
    devpick_snapshot *snapshot;
    devpick_selection *selection;
    devpick_status status =
        devpick_lease_take(&attempt->options, &snapshot, &selection, &attempt->lease);
    if (status == DEVPICK_OK)
        snprintf(attempt->line, sizeof attempt->line, "%s %llu",
                 devpick_selection_spec(selection, 0),
                 (unsigned long long)devpick_device_budget(devpick_selection_device(selection, 0))
                         .limit >>
                     30);
    else
        snprintf(attempt->line, sizeof attempt->line, "error %d", status);
    devpick_selection_free(selection);
    devpick_snapshot_free(snapshot);
    return NULL;
}

static void race(void)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        attempts[count + i].options.no_wait = true;
        pthread_create(&threads[i], NULL, take, &attempts[count + i]);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        puts(attempts[count++].line);
    }
}

static void release_all(void)
{
    while (count)
        devpick_lease_release(attempts[--count].lease);
}

static void fork_child(bool outlives)
{
    pid_t child = fork();
    if (child == 0) {
        for (char byte; outlives && read(STDIN_FILENO, &byte, 1) > 0;)
            continue;
        release_all();
        _exit(0);
    }
    if (!outlives)
        waitpid(child, NULL, 0);
    puts("forked");
}

static void select_plainly(void)
{
    devpick_snapshot *snapshot;
    devpick_selection *selection = NULL;
    if (devpick_snapshot_take(NULL, &snapshot) == DEVPICK_OK &&
        devpick_select(snapshot, NULL, &selection) == DEVPICK_OK)
        puts(devpick_selection_spec(selection, 0));
    devpick_selection_free(selection);
    devpick_snapshot_free(snapshot);
}

static void step(const char *name)
{
    if (strcmp(name, "threads") == 0) {
        race();
    } else if (strcmp(name, "release") == 0 && count) {
        devpick_lease_release(attempts[--count].lease);
        puts("released");
    } else if (strcmp(name, "fork") == 0 || strcmp(name, "orphan") == 0) {
        fork_child(name[0] == 'o');
    } else if (strcmp(name, "select") == 0) {
        select_plainly();
    } else if (strcmp(name, "pause") == 0) {
        puts(getchar() == EOF ? "ended" : "resumed");
    } else {
        attempts[count].options = (devpick_lease_options){
            .no_wait = strcmp(name, "try") == 0,
            .reserve = strcmp(name, "share") == 0 ? UINT64_C(10) << 30 : 0,
            .waiting = strcmp(name, "cancel") == 0 ? give_up : NULL,
        };
        take(&attempts[count]);
        puts(attempts[count++].line);
    }
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc && count + THREADS <= MOST; i++) {
        step(argv[i]);
        fflush(stdout);
    }
    release_all();
    return 0;
}
