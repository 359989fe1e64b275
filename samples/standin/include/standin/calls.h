// Each API of the stand-in is one list of `CALL(result, name, (type, parameter)...)` entries.
// These macros turn a list into declarations, dispatch tables and exported functions.
#pragma once
#include <stdint.h>

// clang-format off
#define STANDIN_PICK(_, a, b, c, d, e, f, g, h, i, j, k, l, m, n, chosen, ...) chosen
// STANDIN_MAP(f, separator, pairs...) is `f pair separator() f pair ...`, or f_NONE for no pairs.
#define STANDIN_MAP(f, s, ...)                                                                     \
    STANDIN_PICK(_, ##__VA_ARGS__, STANDIN_14, STANDIN_13, STANDIN_12, STANDIN_11, STANDIN_10,     \
                 STANDIN_9, STANDIN_8, STANDIN_7, STANDIN_6, STANDIN_5, STANDIN_4, STANDIN_3,      \
                 STANDIN_2, STANDIN_1, STANDIN_0)(f, s, ##__VA_ARGS__)
#define STANDIN_0(f, s) f##_NONE
#define STANDIN_1(f, s, pair) f pair
#define STANDIN_2(f, s, pair, ...) f pair s() STANDIN_1(f, s, __VA_ARGS__)
#define STANDIN_3(f, s, pair, ...) f pair s() STANDIN_2(f, s, __VA_ARGS__)
#define STANDIN_4(f, s, pair, ...) f pair s() STANDIN_3(f, s, __VA_ARGS__)
#define STANDIN_5(f, s, pair, ...) f pair s() STANDIN_4(f, s, __VA_ARGS__)
#define STANDIN_6(f, s, pair, ...) f pair s() STANDIN_5(f, s, __VA_ARGS__)
#define STANDIN_7(f, s, pair, ...) f pair s() STANDIN_6(f, s, __VA_ARGS__)
#define STANDIN_8(f, s, pair, ...) f pair s() STANDIN_7(f, s, __VA_ARGS__)
#define STANDIN_9(f, s, pair, ...) f pair s() STANDIN_8(f, s, __VA_ARGS__)
#define STANDIN_10(f, s, pair, ...) f pair s() STANDIN_9(f, s, __VA_ARGS__)
#define STANDIN_11(f, s, pair, ...) f pair s() STANDIN_10(f, s, __VA_ARGS__)
#define STANDIN_12(f, s, pair, ...) f pair s() STANDIN_11(f, s, __VA_ARGS__)
#define STANDIN_13(f, s, pair, ...) f pair s() STANDIN_12(f, s, __VA_ARGS__)
#define STANDIN_14(f, s, pair, ...) f pair s() STANDIN_13(f, s, __VA_ARGS__)
#define STANDIN_COMMA() ,
#define STANDIN_NOTHING()
// clang-format on

#define STANDIN_PARAMETER(type, name) type name
#define STANDIN_PARAMETER_NONE void
#define STANDIN_PARAMETERS(...) STANDIN_MAP(STANDIN_PARAMETER, STANDIN_COMMA, ##__VA_ARGS__)

#define STANDIN_ARGUMENT(type, name) name
#define STANDIN_ARGUMENT_NONE
#define STANDIN_ARGUMENTS(...) STANDIN_MAP(STANDIN_ARGUMENT, STANDIN_COMMA, ##__VA_ARGS__)

#define STANDIN_DECLARE(result, name, ...) result name(STANDIN_PARAMETERS(__VA_ARGS__));

// A dispatch table is its size followed by function pointers; a call's slot is its operation id.
#define STANDIN_SLOT(result, name, ...) result (*name)(STANDIN_PARAMETERS(__VA_ARGS__));
#define STANDIN_TABLE(name, CALLS)                                                                 \
    struct name {                                                                                  \
        uint64_t size;                                                                             \
        CALLS(STANDIN_SLOT)                                                                        \
    }

// A runtime fills its table with functions called `do_NAME`.
#define STANDIN_DECLARE_BODY(result, name, ...) result do_##name(STANDIN_PARAMETERS(__VA_ARGS__));
#define STANDIN_BODY(result, name, ...) do_##name,

// The exported function, which only jumps through `table`.
#define STANDIN_FORWARD(table, result, name, ...)                                                  \
    result name(STANDIN_PARAMETERS(__VA_ARGS__)) {                                                 \
        return (table)->name(STANDIN_ARGUMENTS(__VA_ARGS__));                                      \
    }
