// awkward_host MODE HIP [PATH]: opens the library HIP at run time, as Python does, and exits
// with 7.
//   two-copies  also opens PATH, another HIP. Three hipGetDeviceCount calls to HIP and four to
//   PATH. late        opens PATH, libroctape.so, only once HIP is running. daemon      closes every
//   descriptor after the first call, then opens PATH under all low numbers.
//               Two hipGetDeviceCount calls, and PATH stays empty.
//   tidy        runs the command PATH between two hipGetDeviceCount calls.
//   stuck       exits while a fill runs that the stand-in's hung-kernel fault never ends.
//   noisy       400,000 ranges whose names do not compress.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *open_library(const char *path, int flags) {
    void *library = dlopen(path, RTLD_NOW | flags);
    if (!library) fprintf(stderr, "%s\n", dlerror()), exit(1);
    return library;
}

static void count_devices(void *hip, int times) {
    int (*get_device_count)(int *) = dlsym(hip, "hipGetDeviceCount"), devices;
    while (times--)
        if (get_device_count(&devices) || devices < 1) exit(1);
}

static void call(const char *name) { ((int (*)(void))dlsym(RTLD_DEFAULT, name))(); }

int main(int argc, char **argv) {
    const char *mode = argv[1], *path = argv[argc - 1];
    void *hip = open_library(argv[2], RTLD_LOCAL);
    count_devices(hip, 1);
    if (!strcmp(mode, "two-copies")) {
        count_devices(hip, 2);
        count_devices(open_library(path, RTLD_LOCAL), 4);
    } else if (!strcmp(mode, "late")) {
        open_library(path, RTLD_GLOBAL);
        count_devices(hip, 1);
    } else if (!strcmp(mode, "daemon")) {
        call("roctape_v1_flush");
        for (int descriptor = 3; descriptor < 300; descriptor++) close(descriptor);
        for (int descriptor = 3; descriptor < 300; descriptor++)
            open(path, O_WRONLY | O_CREAT, 0600);
        count_devices(hip, 1);
    } else if (!strcmp(mode, "tidy")) {
        call("roctape_v1_flush");
        if (system(path)) return 1;
        count_devices(hip, 1);
    } else if (!strcmp(mode, "stuck")) {
        void *memory;
        int (*fill)(void *, int, size_t, void *) = dlsym(hip, "hipMemsetAsync");
        ((int (*)(void **, size_t))dlsym(hip, "hipMalloc"))(&memory, 4096);
        for (int i = 0; i < 10; i++) fill(memory, 0, 4096, NULL);
    } else if (!strcmp(mode, "noisy")) {
        int (*push)(const char *) = dlsym(RTLD_DEFAULT, "roctxRangePushA");
        int (*pop)(void) = dlsym(RTLD_DEFAULT, "roctxRangePop");
        for (int i = 0; i < 400000; i++) {
            char name[40];
            snprintf(name, sizeof name, "%lx%lx%lx%lx", random(), random(), random(), random());
            push(name), pop();
        }
    }
    puts("done");
    return 7;
}
