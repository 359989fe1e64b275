// Graphs, made by capturing one stream. A captured command reaches the device only when replayed.
#include "runtime.h"

struct ihipGraph {
    struct command *nodes;
    size_t count;
};

struct hipGraphExec {
    struct ihipGraph graph;
    bool unreported;
};

void capture(hipGraph_t graph, const struct command *command) {
    graph->nodes = realloc(graph->nodes, (graph->count + 1) * sizeof *command);
    if (!graph->nodes) DIE("out of memory");
    graph->nodes[graph->count++] = *command;
}

hipError_t do_hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode) {
    if (mode > hipStreamCaptureModeRelaxed) return hipErrorInvalidValue;
    stream = resolve_stream(stream);
    if (stream == &stream->gpu->null_stream) return hipErrorStreamCaptureUnsupported;
    if (stream->capture) return hipErrorIllegalState;
    stream->capture = zeroed(sizeof *stream->capture);
    return hipSuccess;
}

hipError_t do_hipStreamEndCapture(hipStream_t stream, hipGraph_t *graph) {
    if (!graph) return hipErrorInvalidValue;
    stream = resolve_stream(stream);
    if (!stream->capture) return hipErrorIllegalState;
    *graph = stream->capture;
    stream->capture = NULL;
    return hipSuccess;
}

hipError_t do_hipGraphInstantiate(hipGraphExec_t *replay, hipGraph_t graph,
                                  hipGraphNode_t *error_node, char *log, size_t log_size) {
    (void)error_node, (void)log, (void)log_size;
    if (!replay || !graph) return hipErrorInvalidValue;
    *replay = zeroed(sizeof **replay);
    (*replay)->unreported = has_fault("silent-graphs");
    for (size_t i = 0; i < graph->count; i++) capture(&(*replay)->graph, &graph->nodes[i]);
    return hipSuccess;
}

// The second half goes to another queue: on the real stack, too, a replay is not tied to one.
hipError_t do_hipGraphLaunch(hipGraphExec_t replay, hipStream_t stream) {
    if (!replay) return hipErrorInvalidValue;
    stream = resolve_stream(stream);
    for (size_t i = 0; i < replay->graph.count; i++) {
        struct command node = replay->graph.nodes[i];
        node.stream = stream;
        node.queue = (stream->queue + (2 * i >= replay->graph.count)) % QUEUES_PER_GPU;
        node.unreported = replay->unreported;
        submit(&node);
    }
    return hipSuccess;
}

hipError_t do_hipGraphDestroy(hipGraph_t graph) {
    if (!graph) return hipErrorInvalidValue;
    free(graph->nodes);
    free(graph);
    return hipSuccess;
}

hipError_t do_hipGraphExecDestroy(hipGraphExec_t replay) {
    if (!replay) return hipErrorInvalidValue;
    free(replay->graph.nodes);
    free(replay);
    return hipSuccess;
}
