// Each part of the interface, used rightly.

#include "check.h"

static bool compiles_to(kopt_stage stage, const kopt_options *options, const char *words) {
    kopt_artifact *artifact;
    const char *data;
    size_t size;
    OK(kopt_module_compile(module, stage, options, &artifact));
    OK(kopt_artifact_data(artifact, &data, &size));
    bool found = size > 0 && data[size] == 0 && strstr(data, words);
    kopt_artifact_free(artifact);
    return found;
}

static void stages_and_options(void) {
    kopt_options *options;
    OK(kopt_options_new(&options));
    OK(kopt_options_set_arch(options, "sm_90"));
    assert(compiles_to(KOPT_STAGE_GPU, NULL, "gpu.func @add"));
    assert(compiles_to(KOPT_STAGE_NVVM, NULL, "llvm.func @add"));
    assert(compiles_to(KOPT_STAGE_LLVM, NULL, "@add(i32 %0, ptr"));
    assert(compiles_to(KOPT_STAGE_NVVM_IR, NULL, "!nvvmir.version"));
    assert(compiles_to(KOPT_STAGE_PTX, options, ".target sm_90"));
    assert(compiles_to(KOPT_STAGE_CUBIN, options, "\177ELF"));
    assert(compiles_to(KOPT_STAGE_MANIFEST, options, "\"arch\": \"sm_90\""));
    assert(!compiles_to(KOPT_STAGE_PTX, options, "kernels.mlir"));
    OK(kopt_options_set(options, KOPT_OPTION_DEBUG, 1));
    assert(compiles_to(KOPT_STAGE_PTX, options, "kernels.mlir"));
    assert(!compiles_to(KOPT_STAGE_GPU, options, "out of bounds"));
    OK(kopt_options_set(options, KOPT_OPTION_CHECK, 1));
    assert(compiles_to(KOPT_STAGE_GPU, options, "out of bounds"));
    kopt_options_free(options);
}

static size_t fact(const kopt_signature *signature, size_t index, kopt_parameter_fact which) {
    size_t answer;
    OK(kopt_signature_parameter(signature, index, which, &answer));
    return answer;
}

static void signatures(void) {
    const kopt_signature *add;
    const char *name;
    size_t count;
    int64_t size, stride;
    OK(kopt_module_kernel_count(module, &count));
    assert(count == 4);
    OK(kopt_module_signature(module, 0, &add));
    OK(kopt_signature_name(add, &name));
    OK(kopt_signature_query(add, KOPT_SIGNATURE_FACT_PARAMETERS, &count));
    assert(!strcmp(name, "add") && count == 2);
    assert(fact(add, 0, KOPT_PARAMETER_FACT_KIND) == KOPT_PARAMETER_KIND_SCALAR);
    assert(fact(add, 0, KOPT_PARAMETER_FACT_SIZE) == 4);
    assert(fact(add, 1, KOPT_PARAMETER_FACT_KIND) == KOPT_PARAMETER_KIND_ARRAY);
    assert(fact(add, 1, KOPT_PARAMETER_FACT_TYPE) == KOPT_TYPE_I32);
    assert(fact(add, 1, KOPT_PARAMETER_FACT_RANK) == 1);
    assert(fact(add, 1, KOPT_PARAMETER_FACT_WRITTEN) && !fact(add, 1, KOPT_PARAMETER_FACT_CONTIGUOUS));
    OK(kopt_signature_axis(add, 1, 0, &size, &stride));
    assert(size == 3 && stride == KOPT_DYNAMIC);
}

static void types_and_limits(void) {
    kopt_type vector, lane;
    size_t number;
    OK(kopt_type_vector(KOPT_TYPE_F32, 3, &vector));
    OK(kopt_type_size(vector, &number));
    assert(number == 16);
    OK(kopt_type_lanes(vector, &lane, &number));
    assert(lane == KOPT_TYPE_F32 && number == 3);
    OK(kopt_device_query(device, KOPT_DEVICE_FACT_MAX_BLOCK_Z, &number));
    assert(number == 64);
}

static void count_release(void *releases) { ++*(int *)releases; }

static void foreign_memory_and_views(void) {
    int32_t memory[] = {1, 2, 3, 4, 5};
    int releases = 0;
    kopt_array *all, *odd;
    const size_t *shape;
    const ptrdiff_t *strides;
    size_t rank, address;
    OK(kopt_array_wrap(device, (uintptr_t)memory, KOPT_TYPE_I32, 1, (size_t[]){5}, (ptrdiff_t[]){1},
                       count_release, &releases, &all));
    OK(kopt_array_view(all, 4, 1, (size_t[]){3}, (ptrdiff_t[]){-2}, &odd));
    OK(kopt_array_layout(odd, &rank, &shape, &strides));
    OK(kopt_array_query(odd, KOPT_ARRAY_FACT_ADDRESS, &address));
    assert(rank == 1 && shape[0] == 3 && strides[0] == -2 && address == (uintptr_t)&memory[4]);

    kopt_launch *launch = addition(program, 10, odd);
    kopt_array_free(all);
    kopt_array_free(odd);
    OK(kopt_launch_start(launch, NULL));
    OK(kopt_device_synchronize(device));
    assert(!memcmp(memory, (int32_t[]){11, 2, 13, 4, 15}, sizeof memory) && releases == 0);
    kopt_launch_free(launch);
    assert(releases == 1);
}

static kopt_error *start_twice(const kopt_stream *stream, void *launch) {
    kopt_error *error = kopt_launch_start(launch, stream);
    return error ? error : kopt_launch_start(launch, stream);
}

static void streams_events_and_graphs(void) {
    kopt_array *x = three(1, 2, 3), *y = three(0, 0, 0);
    kopt_launch *launch = addition(program, 10, x);
    kopt_stream *stream;
    kopt_event *start, *end;
    kopt_graph *graph;
    OK(kopt_stream_new(device, &stream));
    OK(kopt_event_new(device, &start));
    OK(kopt_event_new(device, &end));
    OK(kopt_launch_prepare(launch));
    OK(kopt_stream_capture(stream, start_twice, launch, &graph));
    assert(holds(x, 1, 2, 3));

    bool is_done = false;
    double seconds = -1;
    OK(kopt_event_record(start, stream));
    OK(kopt_graph_start(graph, stream));
    OK(kopt_stream_copy(stream, x, y));
    OK(kopt_event_record(end, stream));
    OK(kopt_stream_wait(stream, end));
    OK(kopt_event_seconds(start, end, &seconds));
    OK(kopt_event_is_done(end, &is_done));
    OK(kopt_stream_synchronize(stream));
    assert(is_done && seconds > 0 && holds(y, 21, 22, 23));
    kopt_graph_free(graph);

    OK(kopt_launch_set_block(launch, 2000, 1, 1));
    FAILS(kopt_stream_capture(stream, start_twice, launch, &graph), INVALID, "2000");
    assert(!graph);

    kopt_event_free(start);
    kopt_event_free(end);
    kopt_stream_free(stream);
    kopt_launch_free(launch);
    kopt_array_free(x);
    kopt_array_free(y);
}

static void device_variables(void) {
    kopt_array *count;
    int32_t value;
    kopt_launch *launch = launch_of(program, "tally", 7);
    OK(kopt_program_variable(program, "count", &count));
    OK(kopt_launch_start(launch, NULL));
    OK(kopt_array_read(count, &value, sizeof value));
    assert(value == 107);
    kopt_array_free(count);
    kopt_launch_free(launch);
}

static void variants(void) {
    kopt_array *x = three(1, 2, 3);
    kopt_options *options;
    OK(kopt_options_new(&options));
    OK(kopt_options_set(options, KOPT_OPTION_REMARKS, 1));
    // So small a launch gets a variant only at level 3.
    for (int level = 2; level <= 3; level++) {
        kopt_program *loaded;
        kopt_explanation *explanation;
        ptrdiff_t variant;
        size_t threads;
        OK(kopt_options_set(options, KOPT_OPTION_LEVEL, level));
        OK(kopt_program_load(device, module, options, &loaded));
        kopt_launch *launch = addition(loaded, 1, x);
        OK(kopt_launch_explain(launch, &explanation));
        OK(kopt_explanation_variant(explanation, &variant));
        OK(kopt_explanation_query(explanation, KOPT_KERNEL_FACT_MAX_THREADS, &threads));
        assert(variant == (level == 3 ? 0 : -1) && threads >= 3);
        const kopt_diagnostic *why_not = kopt_explanation_diagnostics(explanation);
        assert(level == 3 || strstr(kopt_diagnostic_message(why_not), "is not specialised"));
        kopt_explanation_free(explanation);
        OK(kopt_launch_tune(launch, &explanation));
        const kopt_diagnostic *last = kopt_explanation_diagnostics(explanation);
        while (kopt_diagnostic_next(last)) last = kopt_diagnostic_next(last);
        assert(strstr(kopt_diagnostic_message(last), level == 3 ? "tuned" : "is not specialised") && holds(x, 1, 2, 3));
        kopt_explanation_free(explanation);
        kopt_launch_free(launch);
        kopt_program_free(loaded);
    }

    kopt_artifact *manifest;
    const char *json;
    size_t size;
    kopt_launch *launch = addition(program, 1, x);
    OK(kopt_module_compile_for(module, launch, KOPT_STAGE_MANIFEST, NULL, &manifest));
    OK(kopt_artifact_data(manifest, &json, &size));
    assert(strstr(json, "\"assumptions\"") && holds(x, 1, 2, 3));
    kopt_artifact_free(manifest);
    kopt_launch_free(launch);
    kopt_options_free(options);
    kopt_array_free(x);
}

static void passes(void) {
    kopt_module *lowered;
    kopt_options *options;
    size_t count;
    OK(kopt_module_run_passes(module, "canonicalize,convert-kernel-to-gpu", &lowered));
    OK(kopt_module_kernel_count(lowered, &count));
    assert(count == 4);
    kopt_module_free(lowered);
    OK(kopt_options_new(&options));
    OK(kopt_options_add_passes(options, "kernel", "kernel-check-bounds"));
    assert(compiles_to(KOPT_STAGE_GPU, options, "out of bounds"));
    kopt_options_free(options);
}

static void bundles(void) {
    kopt_array *x = three(1, 2, 3);
    kopt_launch *sample = addition(program, 1, x);
    kopt_artifact *file;
    const char *data;
    size_t size;
    OK(kopt_module_bundle(module, (const char *[]){"sm_90", "cpu"}, 2, (const kopt_launch *[]){sample}, 1, NULL, &file));
    OK(kopt_artifact_data(file, &data, &size));

    kopt_module *shipped;
    kopt_program *loaded;
    kopt_explanation *explanation;
    ptrdiff_t variant;
    OK(kopt_module_parse("kernels.kopt", data, size, &shipped));
    OK(kopt_program_load(device, shipped, NULL, &loaded));
    kopt_launch *launch = addition(loaded, 1, x);
    OK(kopt_launch_explain(launch, &explanation));
    OK(kopt_explanation_variant(explanation, &variant));
    OK(kopt_launch_start(launch, NULL));
    assert(variant == 0 && holds(x, 2, 3, 4));
    kopt_explanation_free(explanation);
    kopt_launch_free(launch);
    kopt_program_free(loaded);
    kopt_module_free(shipped);
    kopt_artifact_free(file);
    kopt_launch_free(sample);
    kopt_array_free(x);
}

static void host_functions(void) {
    kopt_module *source = parse_file("tests/host.mlir");
    kopt_program *loaded;
    kopt_call *call;
    kopt_array *x = three(1, 2, 3), *y;
    int32_t addend = 10, last;
    OK(kopt_program_load(device, source, NULL, &loaded));
    OK(kopt_call_new(loaded, "plus", &call));
    OK(kopt_call_set_scalar(call, 0, KOPT_TYPE_I32, &addend, sizeof addend));
    FAILS(kopt_call_run(call), INVALID, "argument 1 is not set");
    OK(kopt_call_set_array(call, 1, x));
    OK(kopt_call_run(call));
    OK(kopt_call_result_array(call, 0, &y));
    OK(kopt_call_result_value(call, 1, &last, sizeof last));
    FAILS(kopt_call_result_value(call, 1, &last, 2), INVALID, "result 1 has 4 bytes, not 2");
    kopt_call_free(call);
    assert(holds(y, 11, 12, 13) && last == 13 && holds(x, 1, 2, 3));
    kopt_array_free(x);
    kopt_array_free(y);
    kopt_program_free(loaded);
    kopt_module_free(source);
}

static void cuda_cpp(void) {
    const char *text = "__global__ void add(int a, int *x) { x[threadIdx.x] += a * FACTOR; }", *factor = "FACTOR=2";
    kopt_module *parsed;
    kopt_program *loaded;
    FAILS(kopt_module_parse("add.cu", text, strlen(text), &parsed), COMPILE, "FACTOR");
    OK(kopt_module_parse_cuda("add.cu", text, strlen(text), NULL, 0, &factor, 1, NULL, &parsed));
    OK(kopt_program_load(device, parsed, NULL, &loaded));
    kopt_array *x = three(1, 2, 3);
    kopt_launch *launch = addition(loaded, 5, x);
    OK(kopt_launch_start(launch, NULL));
    assert(holds(x, 11, 12, 13));
    kopt_launch_free(launch);
    kopt_array_free(x);
    kopt_program_free(loaded);
    kopt_module_free(parsed);
}

int main(void) {
    set_up();
    stages_and_options();
    signatures();
    types_and_limits();
    foreign_memory_and_views();
    streams_events_and_graphs();
    device_variables();
    variants();
    passes();
    bundles();
    host_functions();
    cuda_cpp();
    tear_down();
    return 0;
}
