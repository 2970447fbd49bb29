// Bad input gives an error, and changes nothing.

#include "check.h"

static void null_pointers(void) {
    kopt_module *other = module;
    FAILS(kopt_module_parse(NULL, "", 0, &other), INVALID, "'name' must not be NULL");
    assert(!other);
    FAILS(kopt_module_parse("a.mlir", NULL, 5, &other), INVALID, "'data' must not be NULL");
    FAILS(kopt_module_parse("a.mlir", "", 0, NULL), INVALID, "'result' must not be NULL");
    FAILS(kopt_device_synchronize(NULL), INVALID, "'device' must not be NULL");
    FAILS(kopt_launch_start(NULL, NULL), INVALID, "'launch' must not be NULL");
    assert(!kopt_error_diagnostics(NULL) && !kopt_diagnostic_next(NULL) && !kopt_diagnostic_line(NULL));
    kopt_array_free(NULL);
    kopt_error_free(NULL);
}

static void out_of_range(void) {
    kopt_artifact *artifact;
    kopt_options *options;
    kopt_device *other;
    kopt_array *array;
    const kopt_signature *signature;
    size_t number;
    int64_t size, stride;
    FAILS(kopt_device_open("\xff", &other), INVALID, "'name' must be UTF-8");
    FAILS(kopt_device_open("tpu", &other), INVALID, "'tpu' is not a device");
    FAILS(kopt_module_compile(module, 99, NULL, &artifact), INVALID, "99 is not a kopt_stage");
    FAILS(kopt_device_query(device, (kopt_device_fact)-1, &number), INVALID, "is not a kopt_device_fact");
    FAILS(kopt_array_new(device, KOPT_MEMORY_DEVICE, 0, 0, NULL, &array), INVALID, "0 is not a kopt_type");
    FAILS(kopt_array_new(device, KOPT_MEMORY_DEVICE, KOPT_TYPE_I8, SIZE_MAX, &number, &array), INVALID, "length");
    FAILS(kopt_module_signature(module, 4, &signature), INVALID, "there is no kernel 4");
    OK(kopt_module_signature(module, 0, &signature));
    FAILS(kopt_signature_parameter(signature, 2, KOPT_PARAMETER_FACT_KIND, &number), INVALID, "no parameter 2");
    FAILS(kopt_signature_parameter(signature, 0, KOPT_PARAMETER_FACT_RANK, &number), INVALID, "does not apply");
    FAILS(kopt_signature_axis(signature, 1, 1, &size, &stride), INVALID, "there is no axis 1");
    OK(kopt_options_new(&options));
    FAILS(kopt_options_set(options, KOPT_OPTION_LEVEL, 4), INVALID, "from 0 to 3, not 4");
    FAILS(kopt_options_set(options, KOPT_OPTION_FTZ, -1), INVALID, "from 0 to 1, not -1");
    FAILS(kopt_options_set_arch(options, "gfx90a"), INVALID, "not a GPU architecture");
    FAILS(kopt_options_link(options, "a.txt", "", 0, NULL, 0), INVALID, "cannot link a.txt");
    kopt_options_free(options);
}

static void diagnostics_are_data(void) {
    const char *text = "kernel.func @f() {\n  %i = kernel.thread_id x\n  %i = kernel.thread_id y\n  kernel.return\n}";
    kopt_module *other;
    kopt_error *error = kopt_module_parse("twice.mlir", text, strlen(text), &other);
    const kopt_diagnostic *first = kopt_error_diagnostics(error), *note = kopt_diagnostic_notes(first);
    assert(kopt_diagnostic_severity(first) == KOPT_SEVERITY_ERROR && !kopt_diagnostic_next(first));
    assert(!strcmp(kopt_diagnostic_file(first), "twice.mlir"));
    assert(kopt_diagnostic_line(first) == 3 && kopt_diagnostic_column(first) == 3);
    assert(strstr(kopt_diagnostic_message(first), "redefinition"));
    assert(kopt_diagnostic_severity(note) == KOPT_SEVERITY_NOTE && kopt_diagnostic_line(note) == 2);
    FAILS(error, COMPILE, "twice.mlir:3:3: error: ");
}

static void never_called(void *context) { assert(context); }

static void refused_arrays_and_launches(void) {
    kopt_array *x = three(1, 2, 3), *other;
    kopt_launch *launch = launch_of(program, "add", 3);
    float wrong = 1;
    FAILS(kopt_array_write(x, &wrong, sizeof wrong), INVALID, "12");
    FAILS(kopt_array_view(x, 1, 1, (size_t[]){3}, (ptrdiff_t[]){1}, &other), INVALID, "leaves the allocation");
    FAILS(kopt_array_tensor_map(x, 1, (size_t[]){3}, 0, false, &other), INVALID, "a multiple of 16 bytes");
    OK(kopt_array_tensor_map(x, 1, (size_t[]){4}, 0, false, &other));
    kopt_array_free(other);
    FAILS(kopt_array_wrap(device, 0, KOPT_TYPE_I8, 0, NULL, NULL, never_called, NULL, &other), INVALID, "address 0");
    FAILS(kopt_array_wrap(device, 8, KOPT_TYPE_I64, 1, (size_t[]){SIZE_MAX}, (ptrdiff_t[]){1}, never_called, NULL,
                          &other), INVALID, "too large");
    FAILS(kopt_launch_start(launch, NULL), INVALID, "argument 0 is not set");
    FAILS(kopt_launch_set_array(launch, 2, x), INVALID, "there is no parameter 2");
    FAILS(kopt_launch_set_scalar(launch, 0, KOPT_TYPE_F64, &wrong, sizeof wrong), INVALID, "f64 has 8 bytes");
    OK(kopt_launch_set_scalar(launch, 0, KOPT_TYPE_F32, &wrong, sizeof wrong));
    OK(kopt_launch_set_array(launch, 1, x));
    FAILS(kopt_launch_start(launch, NULL), INVALID, "f32");
    kopt_launch_free(launch);

    launch = addition(program, 1, x);
    OK(kopt_launch_set_cluster(launch, 2, 1, 1));
    FAILS(kopt_launch_start(launch, NULL), INVALID, "cluster");
    kopt_launch_free(launch);

    OK(kopt_array_read_only(x, &other));
    launch = addition(program, 1, other);
    FAILS(kopt_launch_start(launch, NULL), INVALID, "read-only");
    assert(holds(x, 1, 2, 3));
    kopt_launch_free(launch);
    kopt_array_free(other);
    kopt_array_free(x);
}

static void faults(void) {
    kopt_launch *launch = launch_of(program, "insist", 1);
    OK(kopt_launch_set_scalar(launch, 0, KOPT_TYPE_I1, &(bool){false}, 1));
    OK(kopt_launch_start(launch, NULL));
    kopt_error *error = kopt_device_synchronize(device);
    assert(kopt_diagnostic_line(kopt_error_diagnostics(error)) == 12);
    FAILS(error, FAULT, "it must hold");
    OK(kopt_device_synchronize(device));
    kopt_launch_free(launch);
}

int main(void) {
    set_up();
    null_pointers();
    out_of_range();
    diagnostics_are_data();
    refused_arrays_and_launches();
    faults();
    tear_down();
    return 0;
}
