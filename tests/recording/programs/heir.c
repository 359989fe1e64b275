// heir PROGRAM...: runs a program with unusual things to inherit: SIGHUP, SIGPIPE and SIGCHLD
// ignored, SIGUSR1 blocked, and standard input closed.
#include <signal.h>
#include <unistd.h>

int main(int count, char **arguments) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGHUP, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_IGN);
    close(STDIN_FILENO);
    if (count > 1) execvp(arguments[1], arguments + 1);
    return 127;
}
