// Several threads use the same handles at once.

#include <pthread.h>
#include <sched.h>

#include "check.h"

enum { THREADS = 8, ROUNDS = 20 };

static kopt_options *options;
static kopt_launch *shared;

static void *work(void *unused) {
    kopt_program *own;
    OK(kopt_options_set(options, KOPT_OPTION_LEVEL, 1));
    OK(kopt_program_load(device, module, options, &own));
    kopt_array *x = three(1, 2, 3);
    kopt_launch *launch = addition(own, 2, x);
    for (int round = 0; round < ROUNDS; round++) {
        OK(kopt_launch_start(launch, NULL));
        OK(kopt_launch_set_block(shared, 5, 1, 1));
        OK(kopt_launch_start(shared, NULL));
        FAILS(kopt_launch_set_array(shared, 0, x), INVALID, "there is no parameter 0");
    }
    assert(holds(x, 1 + 2 * ROUNDS, 2 + 2 * ROUNDS, 3 + 2 * ROUNDS));
    kopt_launch_free(launch);
    kopt_array_free(x);
    kopt_program_free(own);
    return unused;
}

static void share(void) {
    pthread_t threads[THREADS];
    kopt_array *count;
    int32_t value;
    OK(kopt_options_new(&options));
    shared = launch_of(program, "tally", 5);
    for (int i = 0; i < THREADS; i++) assert(!pthread_create(&threads[i], NULL, work, NULL));
    for (int i = 0; i < THREADS; i++) assert(!pthread_join(threads[i], NULL));
    OK(kopt_program_variable(program, "count", &count));
    OK(kopt_array_read(count, &value, sizeof value));
    assert(value == 100 + THREADS * ROUNDS * 5);
    kopt_array_free(count);
    kopt_launch_free(shared);
    kopt_options_free(options);
}

// It cannot know when the launch has begun, so it cancels until it is told to stop.
static void *keep_cancelling(void *stop) {
    while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED)) {
        OK(kopt_device_cancel(device));
        sched_yield();
    }
    return NULL;
}

static void cancel(void) {
    pthread_t thread;
    bool stop = false;
    kopt_launch *launch = launch_of(program, "for_ever", 1);
    assert(!pthread_create(&thread, NULL, keep_cancelling, &stop));
    FAILS(kopt_launch_start(launch, NULL), CANCELLED, "");
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    assert(!pthread_join(thread, NULL));
    kopt_launch_free(launch);
}

// Compiles a kernel that is within the limit on nesting, and one that is far past it.
static void *go_deep(void *unused) {
    static char text[100000];
    kopt_module *deep;
    kopt_program *loaded;
    size_t size = sprintf(text, "kernel.func @k(%%c: i1) {");
    for (int level = 0; level < 1000; level++) size += sprintf(text + size, "scf.if %%c {");
    for (int level = 0; level < 1000; level++) size += sprintf(text + size, "}");
    size += sprintf(text + size, "kernel.return }");
    OK(kopt_module_parse("deep.mlir", text, size, &deep));
    OK(kopt_program_load(device, deep, NULL, &loaded));
    kopt_program_free(loaded);
    kopt_module_free(deep);
    memset(text, '[', sizeof text);
    FAILS(kopt_module_parse("deeper.mlir", text, sizeof text, &deep), COMPILE, "may nest 1024 deep");
    return unused;
}

static void small_stack(void) {
    pthread_t thread;
    pthread_attr_t attributes;
    assert(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, 256 << 10));
    assert(!pthread_create(&thread, &attributes, go_deep, NULL) && !pthread_join(thread, NULL));
}

int main(void) {
    set_up();
    share();
    cancel();
    small_stack();
    tear_down();
    return 0;
}
