/* A command for `devpick run`. It prints a line for each argument: for $NAME, the variable. Then it
 * waits for its input to end, and exits with the number of arguments. */
#include <windows.h>

int wmain(int count, wchar_t **words)
{
    _setmode(1, O_BINARY);
    for (int i = 1; i < count; i++) {
        wchar_t value[1024] = L"unset";
        char line[4096];
        if (words[i][0] == '$' && GetEnvironmentVariableW(words[i] + 1, NULL, 0) == 1)
            value[0] = 0;
        else if (words[i][0] == '$')
            GetEnvironmentVariableW(words[i] + 1, value, 1024);
        WideCharToMultiByte(CP_UTF8, 0, words[i][0] == '$' ? value : words[i], -1, line,
                            sizeof line, NULL, NULL);
        puts(line);
    }
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return count - 1;
}
