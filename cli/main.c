#include "output.h"
#include "verb.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

static const struct verb *find_verb(const char *name)
{
    for (const struct verb *const *verb = verbs + 1; *verb; verb++)
        if (strcasecmp((*verb)->name, name) == 0)
            return *verb;
    complain("unknown verb '%s': see 'devpick --help'", name);
    return NULL;
}

static int run(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "help") == 0) {
        const struct verb *verb = argc > 2 ? find_verb(argv[2]) : verbs[0];
        if (verb)
            print_help(verb);
        return verb ? 0 : EXIT_USAGE;
    }
    int named = argc > 1 && argv[1][0] != '-';
    const struct verb *verb = named ? find_verb(argv[1]) : verbs[0];
    struct arguments arguments;
    if (!verb)
        return EXIT_USAGE;
    if (!parse_arguments(verb, argc - named, argv + named, &arguments))
        return verb->usage_status ? verb->usage_status : EXIT_USAGE;
    if (!given(&arguments, "help"))
        return verb->run(&arguments);
    print_help(verb);
    return 0;
}

int main(int argc, char **argv)
{
    int status = run(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    complain("cannot write the output: %s", strerror(errno));
    return EXIT_FAILED;
}
