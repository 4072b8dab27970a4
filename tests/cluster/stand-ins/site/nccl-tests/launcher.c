#include <string.h>
#include <unistd.h>

extern char _binary_script_start[];

int main(int count, char **arguments) {
    char *words[count + 4];
    words[0] = "sh", words[1] = "-c", words[2] = _binary_script_start;
    memcpy(words + 3, arguments, (count + 1) * sizeof *words);
    return execv("/bin/sh", words);
}
