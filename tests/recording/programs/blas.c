// A library with every kind of parameter and result, and with -DCALLER the code that checks them:
// as a program, which also loads the library that its argument names, or as that library.
#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef float Vector __attribute__((vector_size(16)));
struct Large {
    long words[40];
};

double blas_many(long a, long b, long c, long d, long e, long f, long g, float x, double y,
                 struct Large large);
struct Large blas_large(long last);
double blas_sum(int count, ...);
long double blas_long(long double x);
Vector blas_twice(Vector x);
int blas_fail(void);
int other(void);

#ifndef CALLER

double blas_many(long a, long b, long c, long d, long e, long f, long g, float x, double y,
                 struct Large large) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + x * y + large.words[39];
}

struct Large blas_large(long last) { return (struct Large){.words[39] = last}; }

double blas_sum(int count, ...) {
    va_list numbers;
    va_start(numbers, count);
    double sum = 0;
    while (count--) sum += va_arg(numbers, double);
    va_end(numbers);
    return sum;
}

long double blas_long(long double x) { return x / 2; }
Vector blas_twice(Vector x) { return x + x; }
int blas_fail(void) { return errno = EDOM, -1; }
int other(void) { return 1; }

#else

#define EXPECT(truth) ((truth) ? (void)0 : (puts(#truth), exit(1)))

void check(void) {
    for (int round = 0; round < 3; round++) {
        EXPECT(blas_many(1, 2, 3, 4, 5, 6, 7, 0.5f, 5.0, blas_large(1000)) == 1142.5);
        EXPECT(blas_sum(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.) == 55);
        EXPECT(blas_long(3.0L) == 1.5L && other() == 1);
        EXPECT(blas_twice((Vector){1, 2, 3, 4})[3] == 8);
        EXPECT(blas_fail() == -1 && errno == EDOM);
    }
}

int main(int count, char **arguments) {
    static jmp_buf place;
    if (!setjmp(place)) longjmp(place, 1);
    check();
    for (int round = 0; round < 2 && count > 1; round++) {
        void *plugin = dlopen(arguments[1], RTLD_LAZY | RTLD_LOCAL);
        EXPECT(plugin);
        ((void (*)(void))dlsym(plugin, "check"))();
        dlclose(plugin);
    }
    return 0;
}

#endif
