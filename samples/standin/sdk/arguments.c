// A call's arguments as text. As in the real SDK, a `void **` is never followed.
#include "sdk.h"

#include <inttypes.h>

enum { TEXT_BYTES = 160 };

#define PRINT(...) (snprintf(text, TEXT_BYTES, __VA_ARGS__), text)

static const char *address_text(const void *address, char *text) {
    return address ? PRINT("%p", address) : "(null)";
}

static const char *value_text(enum format format, size_t size, const void *value, char *text) {
    const dim3 *dim = value;
    const hipExtent *extent = value;
    const hipPitchedPtr *pitched = value;
    switch (format) {
    case AS_SIGNED:
        return PRINT("%" PRId64, size == 4 ? *(const int32_t *)value : *(const int64_t *)value);
    case AS_UNSIGNED:
        return PRINT("%" PRIu64, size == 4 ? *(const uint32_t *)value : *(const uint64_t *)value);
    case AS_FLOAT: return PRINT("%g", *(const float *)value);
    case AS_TEXT: return *(const char *const *)value ?: "(null)";
    case AS_DIM3: return PRINT("{z=%u, y=%u, x=%u}", dim->z, dim->y, dim->x);
    case AS_EXTENT:
        return PRINT("{depth=%zu, height=%zu, width=%zu}", extent->depth, extent->height,
                     extent->width);
    case AS_PITCHED_POINTER:
        return PRINT("{ysize=%zu, xsize=%zu, pitch=%zu}", pitched->ysize, pitched->xsize,
                     pitched->pitch);
    case AS_BYTES: return PRINT("{reserved=%.*s}", (int)size, (const char *)value);
    default: return address_text(*(void *const *)value, text);
    }
}

// Null when the parameter is not a pointer that can be followed.
static const char *pointee_text(enum format format, const void *pointee, char *text) {
    switch (format) {
    case TO_INT: return value_text(AS_SIGNED, sizeof(int), pointee, text);
    case TO_SIZE: return value_text(AS_UNSIGNED, sizeof(size_t), pointee, text);
    case TO_FLOAT: return value_text(AS_FLOAT, sizeof(float), pointee, text);
    case TO_HANDLE: return value_text(AS_ADDRESS, sizeof(void *), pointee, text);
    default: return NULL;
    }
}

static int indirection(const struct parameter *parameter) {
    if (parameter->format == TO_HANDLE || strstr(parameter->type, "**")) return 2;
    return parameter->format == AS_ADDRESS || strchr(parameter->type, '*');
}

int iterate_arguments(enum kind kind, int32_t operation, const void *payload, argument_fn *visit,
                      int32_t max_dereferences, void *data) {
    if ((unsigned)kind >= KIND_COUNT || !apis[kind].count)
        return status_code(STATUS_ERROR_NOT_IMPLEMENTED);
    if (operation < 0 || operation >= apis[kind].count) return STATUS_ERROR_OPERATION_NOT_FOUND;

    const struct parameter *parameters = apis[kind].calls[operation].parameters;
    size_t offset = sizeof(uint64_t);
    for (uint32_t number = 0; parameters[number].name; number++) {
        const struct parameter *parameter = &parameters[number];
        offset += -offset & (parameter->alignment - 1);
        const void *value = (const char *)payload + offset;
        offset += parameter->size;

        char buffer[TEXT_BYTES];
        int levels = indirection(parameter);
        const void *pointee = levels && max_dereferences > 0 ? *(void *const *)value : NULL;
        const char *followed = pointee ? pointee_text(parameter->format, pointee, buffer) : NULL;
        const char *text =
            followed ?: value_text(parameter->format, parameter->size, value, buffer);
        if (visit(kind, operation, number, value, levels, parameter->type, parameter->name, text,
                  followed != NULL, data))
            break;
    }
    return STATUS_SUCCESS;
}
