// libraries RANK [jpeg]: a made-up RCCL, rocDecode and rocJPEG that register as the real ones do,
// and one of four ranks that uses them. A group launches one reduce kernel, of a nanosecond for
// each element.
#include "../../../samples/sample.h"

#include <roctape.h>
#include <standin/library_calls.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#ifdef __HIP__
#include <rocprofiler-register/rocprofiler-register.h>

static uint32_t version(void) { return 60400; }

static void register_table(const char *name, void *table) {
    rocprofiler_register_library_indentifier_t id;
    rocprofiler_register_library_api_table(name, version, version(), &table, 1, &id);
}
#else
#include <standin/tables.h>

static void register_table(const char *name, void *table) {
    standin_register_tables(name, 60400, &table, 1);
}
#endif

enum { INT8 = 0, HALF = 6, FLOAT = 7, DOUBLE = 8, INVALID_ARGUMENT = 4 };

struct communicator {
    int ranks, rank;
};

// Each does nothing, until main puts one of those below in its place.
#define IDLE(result, name, ...)                                                                    \
    static result do_##name(STANDIN_PARAMETERS(__VA_ARGS__)) { return 0; }
RCCL_CALLS(IDLE)
ROCDECODE_CALLS(IDLE)
ROCJPEG_CALLS(IDLE)
static struct rccl_table rccl = {sizeof rccl, RCCL_CALLS(STANDIN_BODY)};
static struct rocdecode_table rocdecode = {sizeof rocdecode, ROCDECODE_CALLS(STANDIN_BODY)};
static struct rocjpeg_table rocjpeg = {sizeof rocjpeg, ROCJPEG_CALLS(STANDIN_BODY)};

static float *data;
static size_t groups, waiting;

static int enqueue(size_t count) {
    waiting += count;
    if (groups == 0 && waiting) CHECK(launch(REDUCE, waiting / 100, 100, data, 0));
    if (groups == 0) waiting = 0;
    return 0;
}

static void *communicator(int ranks, int rank) {
    struct communicator *made = (struct communicator *)malloc(sizeof *made);
    made->ranks = ranks, made->rank = rank;
    return made;
}

static int rank_of(void *comm) { return ((struct communicator *)comm)->rank; }

static int all_reduce(const void *from, void *to, size_t count, int type, int op, void *comm,
                      void *stream) {
    return comm ? enqueue(count) : INVALID_ARGUMENT;
}

static int send_to(const void *from, size_t count, int type, int peer, void *comm, void *stream) {
    return enqueue(count);
}

// As in RCCL, it is made of the library's own sends.
static int all_to_all(const void *from, void *to, size_t count, int type, void *comm,
                      void *stream) {
    rccl.ncclGroupStart();
    for (int peer = 0; peer < 4; peer++) rccl.ncclSend(from, count, type, peer, comm, stream);
    return rccl.ncclGroupEnd();
}

static int group_start(void) { return groups++, 0; }
static int group_end(void) { return groups--, enqueue(0); }
static int init_rank(void **comm, int ranks, ncclUniqueId id, int rank) {
    return *comm = communicator(ranks, rank), 0;
}
static int count_ranks(void *comm, int *ranks) {
    return *ranks = ((struct communicator *)comm)->ranks, 0;
}
static int user_rank(void *comm, int *rank) { return *rank = rank_of(comm), 0; }
static int parse_jpeg(const void *bytes, size_t length, void *stream) { return length ? 0 : -3; }

static int split(void *comm, int color, int key, void **half, void *config) {
    return *half = communicator(2, rank_of(comm) / 2), 0;
}

int main(int count, char **arguments) {
    rccl.ncclAllReduce = all_reduce, rccl.ncclSend = send_to, rccl.ncclAllToAll = all_to_all;
    rccl.ncclGroupStart = group_start, rccl.ncclGroupEnd = group_end;
    rccl.ncclCommInitRank = init_rank, rccl.ncclCommSplit = split;
    rccl.ncclCommCount = count_ranks, rccl.ncclCommUserRank = user_rank;
    rocjpeg.rocJpegStreamParse = parse_jpeg;
    CHECK(hipMalloc((void **)&data, 4096));
    register_table("rccl", &rccl);

    int rank = atoi(arguments[1]);
    void *world, *half;
    ncclUniqueId id = {"the job's"};
    rccl.ncclCommInitRank(&world, 4, id, rank);
    rccl.ncclCommSplit(world, rank % 2, 0, &half, NULL);
    for (int i = 0; i < 3; i++) {
        if (i == 1) roctape_stop();
        rccl.ncclAllReduce(data, data, 100000, FLOAT, 0, world, NULL);
        if (i == 1) roctape_start();
    }
    rccl.ncclAllReduce(data, data, 1, FLOAT, 0, NULL, NULL);
    rccl.ncclAllToAll(data, data, 1000, HALF, world, NULL);
    rccl.ncclGroupStart();
    rccl.ncclSend(data, 3000, INT8, (rank + 1) % 4, world, NULL);
    rccl.ncclRecv(data, 1000, INT8, (rank + 3) % 4, world, NULL);
    rccl.ncclGroupEnd();
    size_t sent[] = {1, 2}, received[] = {10, 20};
    rccl.ncclAllToAllv(data, sent, sent, data, received, received, DOUBLE, half, NULL);
    rccl.ncclAllGather(data, data, 5, FLOAT, half, NULL);
    rccl.ncclReduceScatter(data, data, 6, FLOAT, 0, half, NULL);
    rccl.ncclBroadcast(data, data, 7, FLOAT, 1, half, NULL);
    rccl.ncclReduce(data, data, 8, FLOAT, 0, 1, half, NULL);
    rccl.ncclGather(data, data, 9, FLOAT, 0, half, NULL);
    rccl.ncclScatter(data, data, 11, FLOAT, 1, half, NULL);
    CHECK(hipDeviceSynchronize());

    register_table("rocdecode", &rocdecode);
    for (int i = 0; i < 3; i++) rocdecode.rocDecParseVideoData(NULL, NULL);
    if (count > 2) register_table("rocjpeg", &rocjpeg);
    for (int i = 0; i < 2; i++) rocjpeg.rocJpegStreamParse("", i, NULL);
    return 0;
}
