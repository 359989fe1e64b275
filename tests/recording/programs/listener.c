// Prints which of its streams are terminals, then each signal that it gets and each line that it
// reads. SIGRTMAX, which is delivered after all others, ends it.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void note(int signal, siginfo_t *info, void *context) {
    (void)context;
    if (signal == SIGRTMAX) _exit(0);
    if (info->si_code == SI_QUEUE)
        dprintf(1, "%d with %d\n", signal, info->si_value.sival_int);
    else
        dprintf(1, "%d\n", signal);
}

int main(void) {
    struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigfillset(&action.sa_mask);
    for (int signal = 1; signal <= SIGRTMAX; signal++) sigaction(signal, &action, NULL);
    dprintf(1, "terminals %d%d%d\n", isatty(0), isatty(1), isatty(2));
    char line[64];
    while (fgets(line, sizeof line, stdin)) dprintf(1, "read %s", line);
    for (;;) pause();
}
