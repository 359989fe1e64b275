// librocprofiler-sdk-attach: loaded under ROCP_TOOL_ATTACH=1 when there is no tool. It remembers
// the code that a later tool must be told of, and carries out the attaching library's requests.
#define _GNU_SOURCE
#include <standin/attach.h>
#include <standin/machine.h>

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static struct hsa_table *hsa;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct remembered {
    struct executable *executable;
    struct remembered *next;
} *unreported;

static void remember(struct executable *executable) {
    struct remembered *entry = zeroed(sizeof *entry);
    pthread_mutex_lock(&lock);
    *entry = (struct remembered){executable, unreported};
    unreported = entry;
    pthread_mutex_unlock(&lock);
}

static void *ignore_kernel(const struct dispatch *dispatch) { return (void)dispatch, NULL; }

static void *ignore_copy(void *dst, uint32_t dst_node, const void *src, uint32_t src_node,
                         size_t bytes) {
    return (void)dst, (void)dst_node, (void)src, (void)src_node, (void)bytes, NULL;
}

static void ignore_scratch(uint32_t node, uint64_t queue_id, size_t bytes) {
    (void)node, (void)queue_id, (void)bytes;
}

static const struct device_observer waiting = {remember, ignore_kernel, ignore_copy, NULL,
                                               ignore_scratch};

static void report_remembered(void) {
    pthread_mutex_lock(&lock);
    for (struct remembered *entry; hsa->observer != &waiting && (entry = unreported); free(entry)) {
        unreported = entry->next;
        hsa->observer->loaded(entry->executable);
    }
    pthread_mutex_unlock(&lock);
}

static int carry_out(char *packet, size_t size) {
    if (!strcmp(packet, "detach")) return rocprofiler_register_detach();
    char *tool = packet + strlen(packet) + 1;
    if (strcmp(packet, "attach") || tool >= packet + size) return 1;
    for (char *variable = tool + strlen(tool) + 1; variable < packet + size;
         variable += strlen(variable) + 1)
        putenv(strdup(variable));
    int status = rocprofiler_register_attach(tool);
    report_remembered();
    return status;
}

static void *serve(void *listener) {
    static char packet[MAX_ATTACH_PACKET + 1];
    for (int connection; (connection = accept4((intptr_t)listener, 0, 0, SOCK_CLOEXEC)) >= 0;
         close(connection)) {
        struct ucred peer;
        socklen_t length = sizeof peer;
        if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length)) continue;
        ssize_t size = peer.uid == geteuid() ? recv(connection, packet, MAX_ATTACH_PACKET, 0) : 0;
        if (size <= 0) continue;
        packet[size] = '\0';
        char status = carry_out(packet, size);
        send(connection, &status, 1, MSG_NOSIGNAL);
    }
    return NULL;
}

void rocprofiler_attach_set_api_table(struct hsa_table *table) {
    hsa = table;
    hsa->observer = &waiting;
    struct sockaddr_un address;
    socklen_t length = attach_address(getpid(), &address);
    intptr_t listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (bind(listener, (struct sockaddr *)&address, length) || listen(listener, 4))
        DIE("cannot wait for an attachment");
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&thread, NULL, serve, (void *)listener);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}
