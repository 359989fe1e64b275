// terminal KEYS... -- PROGRAM...: runs a program on a new terminal, and copies what it prints.
// After each line it types the next KEYS, and when they run out it sends SIGRTMAX.
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
    int separator = 1, next = 1, terminal, status;
    while (separator < count && strcmp(arguments[separator], "--")) separator++;
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    if (child < 0) return 1;
    if (child == 0) {
        struct termios modes;
        tcgetattr(0, &modes);
        modes.c_lflag = (modes.c_lflag & ~ECHO) | NOFLSH;
        modes.c_oflag &= ~OPOST;
        tcsetattr(0, TCSANOW, &modes);
        execvp(arguments[separator + 1], arguments + separator + 1);
        _exit(127);
    }
    for (char letter; read(terminal, &letter, 1) == 1;) {
        putchar(letter);
        if (letter != '\n') continue;
        if (next < separator)
            dprintf(terminal, "%s", arguments[next++]);
        else
            kill(child, SIGRTMAX);
    }
    return waitpid(child, &status, 0) != child || status != 0;
}
