// Touches 64 MiB of memory, sends 32 MiB to itself over loopback, and prints the CPU time that it
// has used.
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static void *drain(void *listener) {
    static char bytes[MIB];
    int connection = accept(*(int *)listener, NULL, NULL);
    while (read(connection, bytes, sizeof bytes) > 0) {
    }
    return NULL;
}

int main(void) {
    char *memory = memset(malloc(64 * MIB), 1, 64 * MIB);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), sender = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void *)&address, length) || listen(listener, 1) ||
        getsockname(listener, (void *)&address, &length) ||
        connect(sender, (void *)&address, length))
        return 1;
    pthread_t thread;
    pthread_create(&thread, NULL, drain, &listener);
    for (int i = 0; i < 32; i++, usleep(3000))
        if (write(sender, memory + i * MIB, MIB) != MIB) return 1;
    close(sender);
    pthread_join(thread, NULL);
    printf("%ld\n", (long)clock());
    return 0;
}
