// The examples of docs/c.md, each with what it takes for granted.

#include "check.h"

static void show(const char *file, size_t line, const char *message) { printf("%s:%zu: %s\n", file, line, message); }

static void diagnostics(void) {
    const char *text = "\nkernel.fnuc";
    kopt_module *module;
    kopt_error *error = kopt_module_parse("broken.mlir", text, strlen(text), &module);
#include <example_0.inc>
    kopt_error_free(error);
}

static void building(void) {
    kopt_builder *b;
    kopt_module *module;
    OK(kopt_builder_new("built", &b));
#include <example_1.inc>
    OK(error);
    kopt_module_free(module);
    kopt_builder_free(b);
}

int main(void) {
    diagnostics();
    building();
    return 0;
}
