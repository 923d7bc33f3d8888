#include "output.h"
#include "platform.h"
#include "verb.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

const char *verb_word(const struct verb *verb)
{
    const char *space = strrchr(verb->name, ' ');
    return space ? space + 1 : verb->name;
}

const struct verb *find_verb(const struct verb *parent, const char *word)
{
    bool is_top = parent == verbs[0];
    for (size_t i = 0; subverb_at(parent, i); i++)
        if (strcasecmp(verb_word(subverb_at(parent, i)), word) == 0)
            return subverb_at(parent, i);
    complain("unknown verb '%s': see 'devpick %s%s--help'", word, parent->name, is_top ? "" : " ");
    return NULL;
}

/* Moves the sub-verb to argv[1], ahead of any of its verb's options. False if there is none. */
static bool bring_subverb_forward(const struct verb *verb, int argc, char **argv)
{
    int at = 1;
    while (at < argc && argv[at][0] == '-')
        at += 1 + takes_next_word(verb, argv[at]);
    if (at >= argc)
        return false;
    char *word = argv[at];
    memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
    argv[1] = word;
    return true;
}

static int run(const struct verb *verb, int argc, char **argv)
{
    struct arguments arguments;
    if (!parse_arguments(verb, argc, argv, &arguments))
        return verb->usage_status ? verb->usage_status : EXIT_USAGE;
    if (verb->run && !given(&arguments, "help"))
        return verb->run(&arguments);
    print_help(verb);
    return 0;
}

static bool close_output(void)
{
    bool failed_earlier = ferror(stdout);
    int cause = fflush(stdout) == 0 ? 0 : errno;
    /* Some file systems report a full disk only now. A stream that was never open lost nothing. */
    if (fclose(stdout) != 0 && !cause && errno != EBADF)
        cause = errno;
    if (failed_earlier || cause)
        fprintf(stderr, "devpick: cannot write the output%s%s\n", cause ? ": " : "",
                cause ? strerror(cause) : "");
    return !failed_earlier && !cause;
}

int main(int argc, char **argv)
{
    prepare_streams();
    int named = argc > 1 && argv[1][0] != '-';
    const struct verb *verb = named ? find_verb(verbs[0], argv[1]) : verbs[0];
    if (verb && verb->subverbs && bring_subverb_forward(verb, argc - 1, argv + 1))
        verb = find_verb(verb, argv[++named]);
    if (!verb)
        return EXIT_USAGE;
    int status = run(verb, argc - named, argv + named);
    /* An explanation or a warning is output too. A failure's status says more than its loss. */
    if (close_output() && (status != 0 || !ferror(stderr)))
        return status;
    return verb->usage_status ? verb->usage_status : EXIT_FAILED;
}
