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

static bool needs_value(const struct verb *verb, const char *option)
{
    for (const struct flag *const *list = verb->flags; *list; list++)
        for (const struct flag *flag = *list; flag->name; flag++)
            if (strcmp(flag->name, option + strspn(option, "-")) == 0)
                return flag->value;
    return false;
}

/* Moves the sub-verb to argv[1], ahead of any of its verb's options. False if there is none. */
static bool bring_subverb_forward(const struct verb *verb, int argc, char **argv)
{
    int at = 1;
    while (at < argc && argv[at][0] == '-')
        at += 1 + needs_value(verb, argv[at]);
    if (at >= argc)
        return false;
    char *word = argv[at];
    memmove(argv + 2, argv + 1, (size_t)(at - 1) * sizeof *argv);
    argv[1] = word;
    return true;
}

static int run(int argc, char **argv)
{
    int named = argc > 1 && argv[1][0] != '-';
    const struct verb *verb = named ? find_verb(verbs[0], argv[1]) : verbs[0];
    if (verb && verb->subverbs && bring_subverb_forward(verb, argc - 1, argv + 1))
        verb = find_verb(verb, argv[++named]);
    struct arguments arguments;
    if (!verb)
        return EXIT_USAGE;
    if (!parse_arguments(verb, argc - named, argv + named, &arguments))
        return verb->usage_status ? verb->usage_status : EXIT_USAGE;
    if (verb->run && !given(&arguments, "help"))
        return verb->run(&arguments);
    print_help(verb);
    return 0;
}

int main(int argc, char **argv)
{
    prepare_streams();
    int status = run(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    complain("cannot write the output: %s", strerror(errno));
    return EXIT_FAILED;
}
