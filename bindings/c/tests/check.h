// What the tests in C share: assertions, and a module that is loaded on the simulator.

#include <assert.h>
#include <kopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(call) expect(call, KOPT_ERROR_KIND_NONE, "", __LINE__)
#define FAILS(call, kind, words) expect(call, KOPT_ERROR_KIND_##kind, words, __LINE__)

static inline void expect(kopt_error *error, kopt_error_kind kind, const char *words, int line) {
    if (kopt_error_get_kind(error) != kind || !strstr(kopt_error_message(error), words)) {
        fprintf(stderr, "line %d: kind %d: %s\n", line, (int)kopt_error_get_kind(error), kopt_error_message(error));
        exit(1);
    }
    kopt_error_free(error);
}

static inline kopt_module *parse_file(const char *path) {
    static char text[1 << 16];
    kopt_module *module;
    FILE *file = fopen(path, "r");
    assert(file);
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    OK(kopt_module_parse(path, text, size, &module));
    return module;
}

static kopt_module *module;
static kopt_device *device;
static kopt_program *program;

static inline void set_up(void) {
    module = parse_file("tests/kernels.mlir");
    OK(kopt_device_open("cpu", &device));
    OK(kopt_program_load(device, module, NULL, &program));
}

static inline void tear_down(void) {
    kopt_device_free(device);
    kopt_module_free(module);
    kopt_program_free(program);
}

// A launch of one block.
static inline kopt_launch *launch_of(const kopt_program *program, const char *name, size_t threads) {
    kopt_kernel *kernel;
    kopt_launch *launch;
    OK(kopt_program_kernel(program, name, &kernel));
    OK(kopt_launch_new(kernel, &launch));
    kopt_kernel_free(kernel);
    OK(kopt_launch_set_grid(launch, 1, 1, 1));
    OK(kopt_launch_set_block(launch, threads, 1, 1));
    return launch;
}

// A launch that adds `addend` to each of three elements.
static inline kopt_launch *addition(const kopt_program *program, int32_t addend, const kopt_array *x) {
    kopt_launch *launch = launch_of(program, "add", 3);
    OK(kopt_launch_set_scalar(launch, 0, KOPT_TYPE_I32, &addend, sizeof addend));
    OK(kopt_launch_set_array(launch, 1, x));
    return launch;
}

static inline kopt_array *three(int32_t a, int32_t b, int32_t c) {
    kopt_array *array;
    OK(kopt_array_new(device, KOPT_MEMORY_DEVICE, KOPT_TYPE_I32, 1, (size_t[]){3}, &array));
    OK(kopt_array_write(array, (int32_t[]){a, b, c}, 12));
    return array;
}

static inline bool holds(const kopt_array *array, int32_t a, int32_t b, int32_t c) {
    int32_t values[3];
    OK(kopt_array_read(array, values, sizeof values));
    return values[0] == a && values[1] == b && values[2] == c;
}
