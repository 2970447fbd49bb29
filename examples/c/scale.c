// From text to a result with libkopt. The argument names the device, and is "auto" by default.
//
//   cc scale.c $(pkg-config --cflags --libs kopt) -o scale && ./scale

#include <kopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char SOURCE[] = "kernel.func @scale(%a: f32, %x: memref<?xf32>) {\n"
                             "  %i = kernel.global_id x\n"
                             "  %old = memref.load %x[%i] : memref<?xf32>\n"
                             "  %new = arith.mulf %a, %old : f32\n"
                             "  memref.store %new, %x[%i] : memref<?xf32>\n"
                             "  kernel.return\n"
                             "}\n";

static void check(kopt_error *error) {
    if (error) {
        fprintf(stderr, "%s\n", kopt_error_message(error));
        kopt_error_free(error);
        exit(1);
    }
}

int main(int argc, char **argv) {
    kopt_module *module;
    kopt_device *device;
    kopt_program *program;
    kopt_kernel *kernel;
    check(kopt_module_parse("scale.mlir", SOURCE, strlen(SOURCE), &module));
    check(kopt_device_open(argc > 1 ? argv[1] : "auto", &device));
    check(kopt_program_load(device, module, NULL, &program));
    check(kopt_program_kernel(program, "scale", &kernel));

    float a = 2.5f, values[] = {1, 2, 3, 4};
    size_t length = sizeof values / sizeof *values;
    kopt_array *x;
    check(kopt_array_new(device, KOPT_MEMORY_DEVICE, KOPT_TYPE_F32, 1, &length, &x));
    check(kopt_array_write(x, values, sizeof values));

    kopt_launch *launch;
    check(kopt_launch_new(kernel, &launch));
    check(kopt_launch_set_grid(launch, 1, 1, 1));
    check(kopt_launch_set_block(launch, length, 1, 1));
    check(kopt_launch_set_scalar(launch, 0, KOPT_TYPE_F32, &a, sizeof a));
    check(kopt_launch_set_array(launch, 1, x));
    check(kopt_launch_start(launch, NULL));

    // Reading waits for the kernel, and reports its faults.
    const char *name;
    check(kopt_array_read(x, values, sizeof values));
    check(kopt_device_name(device, &name));
    printf("%g %g %g %g on %s\n", values[0], values[1], values[2], values[3], name);

    kopt_launch_free(launch);
    kopt_array_free(x);
    kopt_kernel_free(kernel);
    kopt_program_free(program);
    kopt_device_free(device);
    kopt_module_free(module);
    return 0;
}
