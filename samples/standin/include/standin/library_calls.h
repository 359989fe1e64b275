// The first calls of the tables of RCCL, rocDecode and rocJPEG, in the real order. The stand-in has
// no such libraries: a test brings its own, and registers it with this SDK or with a real one.
#pragma once
#include <standin/calls.h>

#include <stddef.h>

typedef struct {
    char bytes[128];
} ncclUniqueId;

// clang-format off
#define RCCL_BUFFERS (const void *, sendbuff), (void *, recvbuff), (size_t, count), (int, datatype)
#define RCCL_PLACE (void *, comm), (void *, stream)
#define RCCL_CALL(CALL, name, ...) CALL(int, name, __VA_ARGS__)
#define RCCL_CALLS(CALL)                                                                           \
    RCCL_CALL(CALL, ncclAllGather, RCCL_BUFFERS, RCCL_PLACE)                                       \
    RCCL_CALL(CALL, ncclAllReduce, RCCL_BUFFERS, (int, op), RCCL_PLACE)                            \
    RCCL_CALL(CALL, ncclAllToAll, RCCL_BUFFERS, RCCL_PLACE)                                        \
    RCCL_CALL(CALL, ncclAllToAllv, (const void *, sendbuff), (const size_t *, sendcounts),         \
              (const size_t *, sdispls), (void *, recvbuff), (const size_t *, recvcounts),         \
              (const size_t *, rdispls), (int, datatype), RCCL_PLACE)                              \
    RCCL_CALL(CALL, ncclBroadcast, RCCL_BUFFERS, (int, root), RCCL_PLACE)                          \
    RCCL_CALL(CALL, ncclGather, RCCL_BUFFERS, (int, root), RCCL_PLACE)                             \
    RCCL_CALL(CALL, ncclReduce, RCCL_BUFFERS, (int, op), (int, root), RCCL_PLACE)                  \
    RCCL_CALL(CALL, ncclReduceScatter, RCCL_BUFFERS, (int, op), RCCL_PLACE)                        \
    RCCL_CALL(CALL, ncclScatter, RCCL_BUFFERS, (int, root), RCCL_PLACE)                            \
    RCCL_CALL(CALL, ncclSend, (const void *, sendbuff), (size_t, count), (int, datatype),          \
              (int, peer), RCCL_PLACE)                                                             \
    RCCL_CALL(CALL, ncclRecv, (void *, recvbuff), (size_t, count), (int, datatype), (int, peer),   \
              RCCL_PLACE)                                                                          \
    CALL(int, ncclRedOpCreatePreMulSum, (int *, op), (void *, scalar), (int, datatype),            \
         (int, residence), (void *, comm))                                                         \
    CALL(int, ncclRedOpDestroy, (int, op), (void *, comm))                                         \
    CALL(int, ncclGroupStart)                                                                      \
    CALL(int, ncclGroupEnd)                                                                        \
    CALL(int, ncclGetVersion, (int *, version))                                                    \
    CALL(int, ncclGetUniqueId, (ncclUniqueId *, out))                                              \
    CALL(int, ncclCommInitRank, (void **, newcomm), (int, nranks), (ncclUniqueId, commId),         \
         (int, myrank))                                                                            \
    CALL(int, ncclCommInitAll, (void **, comms), (int, ndev), (const int *, devlist))              \
    CALL(int, ncclCommInitRankConfig, (void **, comm), (int, nranks), (ncclUniqueId, commId),      \
         (int, myrank), (void *, config))                                                          \
    CALL(int, ncclCommFinalize, (void *, comm))                                                    \
    CALL(int, ncclCommDestroy, (void *, comm))                                                     \
    CALL(int, ncclCommAbort, (void *, comm))                                                       \
    CALL(int, ncclCommSplit, (void *, comm), (int, color), (int, key), (void **, newcomm),         \
         (void *, config))                                                                         \
    CALL(const char *, ncclGetErrorString, (int, code))                                            \
    CALL(const char *, ncclGetLastError, (void *, comm))                                           \
    CALL(int, ncclCommGetAsyncError, (void *, comm), (int *, asyncError))                          \
    CALL(int, ncclCommCount, (void *, comm), (int *, count))                                       \
    CALL(int, ncclCommCuDevice, (void *, comm), (int *, devid))                                    \
    CALL(int, ncclCommUserRank, (void *, comm), (int *, rank))

#define ROCDECODE_CALLS(CALL)                                                                      \
    CALL(int, rocDecCreateVideoParser, (void **, parser_handle), (void *, params))                 \
    CALL(int, rocDecParseVideoData, (void *, parser_handle), (void *, packet))

#define ROCJPEG_CALLS(CALL)                                                                        \
    CALL(int, rocJpegStreamCreate, (void **, jpeg_stream_handle))                                  \
    CALL(int, rocJpegStreamParse, (const void *, data), (size_t, length),                          \
         (void *, jpeg_stream_handle))
// clang-format on

STANDIN_TABLE(rccl_table, RCCL_CALLS);
STANDIN_TABLE(rocdecode_table, ROCDECODE_CALLS);
STANDIN_TABLE(rocjpeg_table, ROCJPEG_CALLS);
