// The buffers through which PC samples and the driver's events reach a tool.
#include "sdk.h"

int create_buffer(uint64_t context, size_t bytes, size_t watermark, int policy, buffer_fn *callback,
                  void *data, uint64_t *id) {
    (void)bytes, (void)watermark, (void)policy;
    if (stage != CONFIGURING) return status_code(STATUS_ERROR_CONFIGURATION_LOCKED);
    struct buffer *buffer = zeroed(sizeof *buffer);
    pthread_mutex_init(&buffer->lock, NULL);
    buffer->context = context, buffer->callback = callback, buffer->data = data;
    *id = (uintptr_t)buffer;
    return STATUS_SUCCESS;
}

static void deliver(struct buffer *buffer) {
    const struct record_header *headers[BUFFER_RECORDS];
    for (size_t i = 0; i < buffer->count; i++) headers[i] = &buffer->headers[i];
    if (buffer->count)
        buffer->callback(buffer->context, (uintptr_t)buffer, headers, buffer->count, buffer->data,
                         buffer->dropped);
    memset(buffer->records, POISON, buffer->count * sizeof *buffer->records);
    buffer->count = 0;
}

void add_record(struct buffer *buffer, uint32_t category, uint32_t kind, const void *record,
                size_t bytes) {
    void *copy = memcpy(buffer->records[buffer->count], record, bytes);
    buffer->headers[buffer->count] = (struct record_header){category, kind, copy};
    if (++buffer->count == BUFFER_RECORDS) deliver(buffer);
}

// As in the real SDK, only this and a full buffer deliver: neither time nor the exit does.
int flush_buffer(uint64_t id) {
    struct buffer *buffer = (struct buffer *)id;
    if (stage == FINALIZED) DIE("a buffer was flushed after the SDK's end");
    pthread_mutex_lock(&buffer->lock);
    deliver(buffer);
    pthread_mutex_unlock(&buffer->lock);
    return STATUS_SUCCESS;
}
