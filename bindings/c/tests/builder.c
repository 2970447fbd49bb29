// Builds kernels without text, runs them, and misuses the builder.

#include "check.h"

#define LIST(...) (kopt_value[]){__VA_ARGS__}, sizeof((kopt_value[]){__VA_ARGS__}) / sizeof(kopt_value)
#define OP(name, ...) kopt_build_op(b, name, LIST(__VA_ARGS__), NULL)

static const char *const I32[] = {"i32"};
static kopt_builder *b;

static kopt_value i32(int64_t value) { return kopt_build_integer(b, "i32", value); }

// The sum of the numbers below n, but for 1.
static kopt_function sum_below(void) {
    kopt_value n;
    kopt_function function = kopt_build_begin_function(b, "sum_below", I32, NULL, &n, 1, I32, 1, false);
    kopt_variable sum = kopt_build_variable(b, "sum", "i32");
    kopt_value k = kopt_build_begin_for(b, i32(0), i32(1000), i32(1));
    kopt_build_begin_if(b, OP("arith.cmpi sge", k, n));
    kopt_build_break(b);
    kopt_build_begin_else(b);
    kopt_build_begin_if(b, OP("arith.cmpi eq", k, i32(1)));
    kopt_build_continue(b);
    kopt_build_end(b);
    kopt_build_end(b);
    kopt_build_set(b, sum, OP("arith.addi", kopt_build_get(b, sum), k));
    kopt_build_end(b);
    kopt_value result = kopt_build_get(b, sum);
    kopt_build_return(b, &result, 1);
    kopt_build_end(b);
    return function;
}

static void runs(void) {
    kopt_value out, sum;
    kopt_function function = sum_below();
    kopt_global base = kopt_build_global(b, "base", "memref<i32>", &(int32_t){100}, 4);
    kopt_build_begin_kernel(b, "sums", (const char *[]){"memref<?xi32>"}, (const char *[]){"out"}, &out, 1);
    kopt_build_bound(b, KOPT_BOUND_MAX_THREADS, 3);
    kopt_value i = kopt_build_op(b, "kernel.thread_id x", NULL, 0, NULL);
    kopt_value n = OP("memref.load", kopt_build_table(b, "memref<3xi32>", (int32_t[]){2, 4, 6}, 12), i);
    kopt_build_call(b, function, &n, 1, &sum, 1);
    OP("memref.store", OP("arith.addi", sum, OP("memref.load", kopt_build_get_global(b, base))), out, i);
    kopt_build_end(b);
    assert(!strcmp(kopt_builder_type_of(b, i), "index") && !kopt_builder_type_of(b, (kopt_value){0}));

    kopt_module *built;
    kopt_program *loaded;
    OK(kopt_builder_finish(b, &built));
    OK(kopt_program_load(device, built, NULL, &loaded));
    kopt_array *x = three(0, 0, 0);
    kopt_launch *launch = launch_of(loaded, "sums", 3);
    OK(kopt_launch_set_array(launch, 0, x));
    OK(kopt_launch_start(launch, NULL));
    assert(holds(x, 100, 105, 114));
    kopt_launch_free(launch);
    kopt_array_free(x);
    kopt_program_free(loaded);
    kopt_module_free(built);
}

static void prints_what_it_has(void) {
    kopt_value n, magnitude, lane;
    kopt_function absolute = kopt_build_import(b, "__nv_abs", I32, 1, I32, 1);
    kopt_build_begin_kernel(b, "rest", I32, NULL, &n, 1);
    kopt_build_call(b, absolute, &n, 1, &magnitude, 1);
    kopt_build_asm(b, "mov.u32 $0, %laneid;", "=r", NULL, 0, I32, &lane, 1, false);
    kopt_build_begin_while(b);
    kopt_build_begin_do(b, OP("arith.cmpi eq", lane, magnitude));
    kopt_build_printf(b, "%f", LIST(kopt_build_float(b, "f32", 0.5)));
    kopt_build_assert(b, kopt_build_constant(b, KOPT_TYPE_I1, &(bool){false}, 1), "no more", NULL, 0);
    kopt_build_end(b);
    kopt_build_end(b);

    kopt_artifact *artifact;
    kopt_module *built;
    const char *text;
    size_t size;
    OK(kopt_builder_to_mlir(b, &artifact));
    OK(kopt_artifact_data(artifact, &text, &size));
    assert(strstr(text, "__nv_abs") && strstr(text, "%laneid") && strstr(text, "no more") && !strstr(text, "sums"));
    OK(kopt_builder_finish(b, &built));
    kopt_module_free(built);
    kopt_artifact_free(artifact);
}

static void errors_stick(void) {
    kopt_module *built;
    kopt_value results[2] = {{1}, {1}};
    kopt_build_begin_kernel(b, "k", NULL, NULL, NULL, 0);
    kopt_build_location(b, "model.py", 3, 9);
    OK(kopt_builder_check(b));
    assert(!kopt_build_op(b, NULL, NULL, 0, NULL).bits && !i32(1).bits);
    kopt_build_fail(b, "a later error");
    FAILS(kopt_builder_finish(b, &built), COMPILE, "model.py:3:9: error: 'op' must not be NULL");

    kopt_build_begin_kernel(b, "k", NULL, NULL, NULL, 0);
    kopt_build_apply(b, "kernel.lane_id", NULL, 0, NULL, results, 2);
    assert(!results[0].bits && !results[1].bits);
    FAILS(kopt_builder_finish(b, &built), COMPILE, "must have the length 1, not 2");

    kopt_build_begin_kernel(b, "k", (const char *[]){"float"}, NULL, results, 1);
    FAILS(kopt_builder_finish(b, &built), COMPILE, "float");

    kopt_build_begin_kernel(b, "k", NULL, NULL, NULL, 0);
    kopt_build_begin_if(b, (kopt_value){12345});
    FAILS(kopt_builder_finish(b, &built), COMPILE, "no such value");

    kopt_build_end(NULL);
    FAILS(kopt_builder_finish(NULL, &built), INVALID, "'builder' must not be NULL");
}

int main(void) {
    set_up();
    OK(kopt_builder_new("built", &b));
    runs();
    prints_what_it_has();
    errors_stick();
    kopt_builder_free(b);
    tear_down();
    return 0;
}
