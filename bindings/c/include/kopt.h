// libkopt: a GPU kernel compiler on MLIR. docs/c.md is the manual.
//
// Errors. A function that returns `kopt_error *` returns NULL when it succeeds. Otherwise the caller frees the error,
// and a handle that the call was to make is NULL. Nothing prints, exits or unwinds.
//
// Ownership. A `T **` receives a handle that the caller frees with `T_free`, which accepts NULL. Handles may be
// freed in any order. Strings, lists and `const T **` results are borrowed from the handle that gave them.
// Whatever the caller passes is copied, but for the memory that a `_wrap` function takes.
//
// Pointers. Each is NULL, which is an error unless the function gives it a meaning, or points to what its type and
// its length say. A list of length 0 may be NULL. Strings are UTF-8, and end in NUL.
//
// Threads. Any thread may use any handle, and several may at once, until one of them frees it. That holds for
// setters too, which is why they take a const handle.

#ifndef KOPT_H
#define KOPT_H

// Generated from the sources in bindings/c by `make c-header`.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __GNUC__
#define KOPT_MUST_USE __attribute__((warn_unused_result))
#else
#define KOPT_MUST_USE
#endif

// A size or a stride that the argument chooses.
#define KOPT_DYNAMIC -9223372036854775807

// What `kopt_array_query` can tell.
enum kopt_array_fact
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // The `kopt_type` of its elements.
    KOPT_ARRAY_FACT_TYPE,
    // The address in the device's memory of the element whose indices are all 0.
    KOPT_ARRAY_FACT_ADDRESS,
    // 1 if the elements lie one after another in row-major order.
    KOPT_ARRAY_FACT_CONTIGUOUS,
    // 1 if writes are refused.
    KOPT_ARRAY_FACT_READ_ONLY,
};
#ifndef __cplusplus
typedef uint32_t kopt_array_fact;
#endif // __cplusplus

// A promise about a kernel's launches, or a limit on what it may use.
enum kopt_bound
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // The most threads in a block, from 1 to 1024. A larger launch is refused.
    KOPT_BOUND_MAX_THREADS,
    // How many blocks must fit a multiprocessor. It needs `KOPT_BOUND_MAX_THREADS`.
    KOPT_BOUND_MIN_BLOCKS,
    // The most registers for each thread, from 1 to 255.
    KOPT_BOUND_MAX_REGISTERS,
};
#ifndef __cplusplus
typedef uint32_t kopt_bound;
#endif // __cplusplus

// What `kopt_device_query` can tell. The simulator has an H100's limits.
enum kopt_device_fact
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // 90 for sm_90, and 0 for the simulator.
    KOPT_DEVICE_FACT_ARCH,
    // The number of a GPU, as in "gpu:N". The simulator has none.
    KOPT_DEVICE_FACT_ORDINAL,
    // The number of multiprocessors.
    KOPT_DEVICE_FACT_MULTIPROCESSORS,
    // The most threads that one multiprocessor holds.
    KOPT_DEVICE_FACT_MAX_THREADS_PER_MULTIPROCESSOR,
    // The most blocks of a grid along x.
    KOPT_DEVICE_FACT_MAX_GRID_X,
    // The same along y.
    KOPT_DEVICE_FACT_MAX_GRID_Y,
    // The same along z.
    KOPT_DEVICE_FACT_MAX_GRID_Z,
    // The most threads of a block along x.
    KOPT_DEVICE_FACT_MAX_BLOCK_X,
    // The same along y.
    KOPT_DEVICE_FACT_MAX_BLOCK_Y,
    // The same along z.
    KOPT_DEVICE_FACT_MAX_BLOCK_Z,
    // The most threads of a block in all.
    KOPT_DEVICE_FACT_MAX_THREADS,
    // The most shared memory of a block, static and dynamic together.
    KOPT_DEVICE_FACT_MAX_SHARED_BYTES,
    // The bytes of memory that are free.
    KOPT_DEVICE_FACT_FREE_BYTES,
    // The bytes of memory in all.
    KOPT_DEVICE_FACT_TOTAL_BYTES,
};
#ifndef __cplusplus
typedef uint32_t kopt_device_fact;
#endif // __cplusplus

// The broad cause of an error. Later versions may add more.
enum kopt_error_kind
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // There is no error.
    KOPT_ERROR_KIND_NONE,
    // The program is invalid, or cannot be compiled for the target.
    KOPT_ERROR_KIND_COMPILE,
    // This machine lacks the library or the device that the call needs.
    KOPT_ERROR_KIND_UNAVAILABLE,
    // The call's arguments were refused, and nothing was done.
    KOPT_ERROR_KIND_INVALID,
    // A kernel failed while it ran.
    KOPT_ERROR_KIND_FAULT,
    // The device could not do what was asked; it may be out of memory, for one.
    KOPT_ERROR_KIND_DEVICE,
    // `kopt_device_cancel` stopped the launch.
    KOPT_ERROR_KIND_CANCELLED,
    // kopt itself is at fault.
    KOPT_ERROR_KIND_INTERNAL,
};
#ifndef __cplusplus
typedef uint32_t kopt_error_kind;
#endif // __cplusplus

// What `kopt_kernel_query` can tell.
enum kopt_kernel_fact
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // The registers of each thread; 0 on the simulator.
    KOPT_KERNEL_FACT_REGISTERS,
    // The local memory of each thread, spilled registers included; 0 on the simulator.
    KOPT_KERNEL_FACT_LOCAL_BYTES,
    // The shared memory that the kernel declares for each block.
    KOPT_KERNEL_FACT_STATIC_SHARED_BYTES,
    // The most threads that a block can have, given the registers and the kernel's own bound.
    KOPT_KERNEL_FACT_MAX_THREADS,
};
#ifndef __cplusplus
typedef uint32_t kopt_kernel_fact;
#endif // __cplusplus

// Where a GPU's array lies. To the simulator all three are the same.
enum kopt_memory
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // In the GPU's own memory.
    KOPT_MEMORY_DEVICE,
    // In the host's memory, locked so that copies need not wait. Kernels can reach it too, slowly.
    KOPT_MEMORY_PINNED,
    // Moved to whichever of the host and the GPU touches it.
    KOPT_MEMORY_MANAGED,
};
#ifndef __cplusplus
typedef uint32_t kopt_memory;
#endif // __cplusplus

// What `kopt_options_set` can set. A switch takes 0 or 1.
enum kopt_option
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // How hard to optimise, from 0 to 3. The default is 2.
    KOPT_OPTION_LEVEL,
    // What debuggers are told: 0 nothing, the default; 1 lines; 2 variables too, and nothing is optimised.
    KOPT_OPTION_DEBUG,
    // Whether to check memory accesses as the kernel runs. Off by default.
    KOPT_OPTION_CHECK,
    // Whether to optimise across the module and its links. Off by default.
    KOPT_OPTION_LTO,
    // Sets the five switches that follow for speed over accuracy, or back to their defaults.
    KOPT_OPTION_FAST_MATH,
    // Whether `float` arithmetic flushes subnormals to zero. Off by default.
    KOPT_OPTION_FTZ,
    // Whether `float` division rounds as IEEE 754 says. On by default.
    KOPT_OPTION_PREC_DIV,
    // Whether `float` square roots round as IEEE 754 says. On by default.
    KOPT_OPTION_PREC_SQRT,
    // Whether a multiplication and an addition may be fused. On by default.
    KOPT_OPTION_FMA,
    // Whether `float` sines, logarithms, powers and the like are the hardware's approximations. Off by default.
    KOPT_OPTION_APPROXIMATE,
    // Whether diagnostics include remarks: what the compiler did, and why it left the rest. Off by default.
    KOPT_OPTION_REMARKS,
    // 1 lets the tensor cores reorder sums of products of `f16` or `bf16`.
    KOPT_OPTION_REASSOCIATE,
};
#ifndef __cplusplus
typedef uint32_t kopt_option;
#endif // __cplusplus

// What `kopt_signature_parameter` can tell. It is an error to ask for what that kind of parameter lacks.
enum kopt_parameter_fact
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // Its `kopt_parameter_kind`.
    KOPT_PARAMETER_FACT_KIND,
    // The `kopt_type` of a scalar, or of an array's elements.
    KOPT_PARAMETER_FACT_TYPE,
    // The bytes of a scalar or a struct.
    KOPT_PARAMETER_FACT_SIZE,
    // The number of an array's dimensions.
    KOPT_PARAMETER_FACT_RANK,
    // 1 if an array must be contiguous in row-major order.
    KOPT_PARAMETER_FACT_CONTIGUOUS,
    // 1 if the kernel may write to an array that is passed here.
    KOPT_PARAMETER_FACT_WRITTEN,
};
#ifndef __cplusplus
typedef uint32_t kopt_parameter_fact;
#endif // __cplusplus

// What a parameter takes. Later versions may add more.
enum kopt_parameter_kind
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // A value, from `kopt_launch_set_scalar`.
    KOPT_PARAMETER_KIND_SCALAR,
    // An array, from `kopt_launch_set_array`.
    KOPT_PARAMETER_KIND_ARRAY,
    // A bare pointer: a contiguous array of any type, or an address as a `KOPT_TYPE_I64`.
    KOPT_PARAMETER_KIND_POINTER,
    // A struct, from `kopt_launch_set_bytes`.
    KOPT_PARAMETER_KIND_BYTES,
};
#ifndef __cplusplus
typedef uint32_t kopt_parameter_kind;
#endif // __cplusplus

// How much a diagnostic matters.
enum kopt_severity
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // There is no diagnostic.
    KOPT_SEVERITY_NONE,
    // The work failed.
    KOPT_SEVERITY_ERROR,
    // The work went on, but the program is probably wrong.
    KOPT_SEVERITY_WARNING,
    // More about another diagnostic.
    KOPT_SEVERITY_NOTE,
    // What the compiler decided, and why.
    KOPT_SEVERITY_REMARK,
};
#ifndef __cplusplus
typedef uint32_t kopt_severity;
#endif // __cplusplus

// What `kopt_signature_query` can tell.
enum kopt_signature_fact
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // The number of parameters.
    KOPT_SIGNATURE_FACT_PARAMETERS,
    // The bytes of the shared arrays that the kernel and its callees declare.
    KOPT_SIGNATURE_FACT_STATIC_SHARED_BYTES,
    // The most threads that a block may have, or 0 if the kernel does not bound them.
    KOPT_SIGNATURE_FACT_MAX_THREADS,
    // 1 if it may wait for the whole grid, all of whose blocks must then be resident at once.
    KOPT_SIGNATURE_FACT_COOPERATIVE,
};
#ifndef __cplusplus
typedef uint32_t kopt_signature_fact;
#endif // __cplusplus

// Where compilation stops. The stages from `KOPT_STAGE_NVVM_IR` on need NVIDIA's libraries, and none needs a GPU.
enum kopt_stage
#ifdef __cplusplus
  : uint32_t
#endif // __cplusplus
 {
    // MLIR in the `kernel` dialect; from `kopt_module_compile_for`, as the optimiser leaves it.
    KOPT_STAGE_KERNEL,
    // MLIR in the `gpu` dialect.
    KOPT_STAGE_GPU,
    // MLIR in the `llvm` and `nvvm` dialects.
    KOPT_STAGE_NVVM,
    // LLVM IR.
    KOPT_STAGE_LLVM,
    // The text that libNVVM is given.
    KOPT_STAGE_NVVM_IR,
    // PTX.
    KOPT_STAGE_PTX,
    // NVIDIA's input to link-time optimisation.
    KOPT_STAGE_LTO_IR,
    // Machine code, as an ELF file.
    KOPT_STAGE_CUBIN,
    // JSON that says how to launch the cubin's kernels, and what they use.
    KOPT_STAGE_MANIFEST,
};
#ifndef __cplusplus
typedef uint32_t kopt_stage;
#endif // __cplusplus

// An array in a device's memory. Views share the memory, which lives as long as any of them, or any launch or
// graph that has one. Strides and offsets count elements, and may be negative.
typedef struct kopt_array kopt_array;

// What a compilation produced.
typedef struct kopt_artifact kopt_artifact;

// A module under construction.
//
// Errors are sticky: after the first misuse every `kopt_build_` function does nothing, and `kopt_builder_finish`
// returns it. Each `begin` opens a construct, and `kopt_build_end` closes the innermost. A type is a string as MLIR
// spells it, such as "index" or "memref<?xf32>". A list of results must have exactly the right length.
typedef struct kopt_builder kopt_builder;

// A host function with its arguments, and the results of its last run. It can be run any number of times.
typedef struct kopt_call kopt_call;

// A GPU, or the simulator. Handles that were opened under the same name are the same device.
typedef struct kopt_device kopt_device;

// One message about a program, in a list. Given NULL, its functions return NULL or 0.
typedef struct kopt_diagnostic kopt_diagnostic;

// Why a call failed.
typedef struct kopt_error kopt_error;

// A point in a stream, which the host or another stream can wait for. One that was never recorded is done.
typedef struct kopt_event kopt_event;

// Which code serves a launch, and why.
typedef struct kopt_explanation kopt_explanation;

// Launches and copies that were captured, to be started again and again at little cost.
typedef struct kopt_graph kopt_graph;

// A kernel that is ready to launch.
typedef struct kopt_kernel kopt_kernel;

// A kernel with a grid, a block and arguments. It can be started any number of times, and changed in between.
typedef struct kopt_launch kopt_launch;

// A verified program, which can be compiled any number of ways.
typedef struct kopt_module kopt_module;

// How to compile.
typedef struct kopt_options kopt_options;

// A module that is loaded on a device, with its own instance of each device variable.
typedef struct kopt_program kopt_program;

// A kernel's name and parameters.
typedef struct kopt_signature kopt_signature;

// A queue of launches and copies, which run in order. Different streams may overlap.
// On the simulator, everything is done before the call that asks for it returns.
typedef struct kopt_stream kopt_stream;

// The type of a scalar or of an array's elements: a `KOPT_TYPE_` constant, or what `kopt_type_vector` gives.
typedef uint32_t kopt_type;

// Tells the owner of something wrapped that kopt is done with it. Any thread may call it, and it must not unwind.
typedef void (*kopt_release)(void *context);

// Puts work on a stream. It returns NULL or an error that a kopt function gave it, and must not unwind.
typedef kopt_error *(*kopt_work)(const kopt_stream *stream, void *context);

// A number, a pointer or an array. It never changes, and lives until the end of the construct that it was made in.
typedef struct {
    // 0 stands for nothing, and is what a call that failed gives.
    uint64_t bits;
} kopt_value;

// Something to call.
typedef struct {
    // 0 stands for nothing.
    uint64_t bits;
} kopt_function;

// A device variable.
typedef struct {
    // 0 stands for nothing.
    uint64_t bits;
} kopt_global;

// A name that can be set any number of times, and so carries values out of arms and around loops.
typedef struct {
    // 0 stands for nothing.
    uint64_t bits;
} kopt_variable;

// A boolean, one byte in memory.
#define KOPT_TYPE_I1 1

// An 8-bit integer. Integers are signless.
#define KOPT_TYPE_I8 2

// A 16-bit integer.
#define KOPT_TYPE_I16 3

// A 32-bit integer.
#define KOPT_TYPE_I32 4

// A 64-bit integer; at a launch, also an `index` or an address.
#define KOPT_TYPE_I64 5

// IEEE half precision.
#define KOPT_TYPE_F16 6

// The upper half of a `float`.
#define KOPT_TYPE_BF16 7

// A `float`.
#define KOPT_TYPE_F32 8

// A `double`.
#define KOPT_TYPE_F64 9

// A complex number of two `float`s.
#define KOPT_TYPE_COMPLEX64 10

// A complex number of two `double`s.
#define KOPT_TYPE_COMPLEX128 11

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The broad cause; `KOPT_ERROR_KIND_NONE` for NULL.
kopt_error_kind kopt_error_get_kind(const kopt_error *error);

// All of its diagnostics for people to read, one to a line; empty for NULL.
const char *kopt_error_message(const kopt_error *error);

// The first of its diagnostics. Every error has one.
const kopt_diagnostic *kopt_error_diagnostics(const kopt_error *error);

// Frees an error.
void kopt_error_free(kopt_error *error);

// The next in the list, or NULL.
const kopt_diagnostic *kopt_diagnostic_next(const kopt_diagnostic *diagnostic);

// The first of its notes, or NULL.
const kopt_diagnostic *kopt_diagnostic_notes(const kopt_diagnostic *diagnostic);

// How much it matters.
kopt_severity kopt_diagnostic_severity(const kopt_diagnostic *diagnostic);

// The text, without location or severity.
const char *kopt_diagnostic_message(const kopt_diagnostic *diagnostic);

// The file that it points into, or NULL.
const char *kopt_diagnostic_file(const kopt_diagnostic *diagnostic);

// The line, counted from 1; 0 if it is unknown.
uint32_t kopt_diagnostic_line(const kopt_diagnostic *diagnostic);

// The column in bytes, counted from 1; 0 if it is unknown.
uint32_t kopt_diagnostic_column(const kopt_diagnostic *diagnostic);

// The type of a short vector, such as CUDA's `float4`.
KOPT_MUST_USE kopt_error *kopt_type_vector(kopt_type scalar, size_t lanes, kopt_type *result);

// The type of each lane, and their number. A scalar gives itself, and 0.
KOPT_MUST_USE kopt_error *kopt_type_lanes(kopt_type element, kopt_type *scalar, size_t *result);

// The bytes that a value takes in memory. A 3-vector is padded to four lanes.
KOPT_MUST_USE kopt_error *kopt_type_size(kopt_type element, size_t *result);

// The library's version, such as "0.1.0".
const char *kopt_version(void);

// Moves the whole process's cache on disk to another folder. NULL turns it off.
KOPT_MUST_USE kopt_error *kopt_cache_set_folder(const char *folder);

// Reads and verifies MLIR, as text or bytecode, or LLVM IR or CUDA C++ if `name` ends in `.ll`, `.bc` or `.cu`.
// It also reads a bundle. `name` is the file name that diagnostics give; that file is not opened.
KOPT_MUST_USE
kopt_error *kopt_module_parse(const char *name,
                              const void *data,
                              size_t size,
                              kopt_module **result);

// Reads CUDA C++ through clang, with folders of headers, and macros given as `NAME` or `NAME=VALUE`.
// The target of `options`, which may be NULL, sets `__CUDA_ARCH__`.
KOPT_MUST_USE
kopt_error *kopt_module_parse_cuda(const char *name,
                                   const void *data,
                                   size_t size,
                                   const char *const *includes,
                                   size_t include_count,
                                   const char *const *defines,
                                   size_t define_count,
                                   const kopt_options *options,
                                   kopt_module **result);

// The module that passes make of one of MLIR. They are written as for `--pass-pipeline`, such as "canonicalize,cse".
KOPT_MUST_USE
kopt_error *kopt_module_run_passes(const kopt_module *module,
                                   const char *pipeline,
                                   kopt_module **result);

// How many kernels it has.
KOPT_MUST_USE kopt_error *kopt_module_kernel_count(const kopt_module *module, size_t *result);

// A kernel's name and parameters. Kernels are in source order.
KOPT_MUST_USE
kopt_error *kopt_module_signature(const kopt_module *module,
                                  size_t index,
                                  const kopt_signature **result);

// Compiles as far as `stage`. NULL options are the defaults.
KOPT_MUST_USE
kopt_error *kopt_module_compile(const kopt_module *module,
                                kopt_stage stage,
                                const kopt_options *options,
                                kopt_artifact **result);

// Frees a module.
void kopt_module_free(kopt_module *module);

// The output and its size. A NUL follows it, so text can be used as a string.
KOPT_MUST_USE kopt_error *kopt_artifact_data(const kopt_artifact *artifact, const char **data, size_t *size);

// The first of the warnings and remarks, or NULL.
const kopt_diagnostic *kopt_artifact_diagnostics(const kopt_artifact *artifact);

// Frees an artifact.
void kopt_artifact_free(kopt_artifact *artifact);

// The kernel's name in the source.
KOPT_MUST_USE kopt_error *kopt_signature_name(const kopt_signature *signature, const char **result);

// The kernel's name in the PTX and the cubin.
KOPT_MUST_USE kopt_error *kopt_signature_symbol(const kopt_signature *signature, const char **result);

// A fact about the kernel.
KOPT_MUST_USE
kopt_error *kopt_signature_query(const kopt_signature *signature,
                                 kopt_signature_fact fact,
                                 size_t *result);

// A fact about the parameter at `index`.
KOPT_MUST_USE
kopt_error *kopt_signature_parameter(const kopt_signature *signature,
                                     size_t index,
                                     kopt_parameter_fact fact,
                                     size_t *result);

// The size and the stride that an array parameter requires along `axis`. Either may be `KOPT_DYNAMIC`,
// as the strides of a contiguous parameter are.
KOPT_MUST_USE
kopt_error *kopt_signature_axis(const kopt_signature *signature,
                                size_t index,
                                size_t axis,
                                int64_t *size,
                                int64_t *stride);

// The default options.
KOPT_MUST_USE kopt_error *kopt_options_new(kopt_options **result);

// Sets one option.
KOPT_MUST_USE kopt_error *kopt_options_set(const kopt_options *options, kopt_option option, int64_t value);

// Sets the target, such as "sm_90". The default is the GPU in use, or the first one present, or else sm_75.
KOPT_MUST_USE kopt_error *kopt_options_set_arch(const kopt_options *options, const char *arch);

// Adds code that joins the module in its cubin. The ending of `name` says what it is: `.cu`, `.ptx`, `.cubin`,
// `.fatbin`, `.ltoir`, `.o` or `.a`. CUDA C++ finds its headers in the folders that `includes` lists.
KOPT_MUST_USE
kopt_error *kopt_options_link(const kopt_options *options,
                              const char *name,
                              const void *data,
                              size_t size,
                              const char *const *includes,
                              size_t include_count);

// Adds passes, written as for `--pass-pipeline`, at a point of the lowering: "input", "kernel", "optimized" or "gpu".
KOPT_MUST_USE
kopt_error *kopt_options_add_passes(const kopt_options *options,
                                    const char *point,
                                    const char *pipeline);

// Frees options.
void kopt_options_free(kopt_options *options);

// How many GPUs this machine has.
KOPT_MUST_USE kopt_error *kopt_gpu_count(size_t *result);

// Opens "cpu" (the simulator), "gpu", "gpu:N", or "auto": the first GPU, or the simulator if there is none.
// "auto" fails where a driver is installed and does not work.
// A GPU is used through its primary context, as other CUDA libraries in the process use it.
KOPT_MUST_USE kopt_error *kopt_device_open(const char *name, kopt_device **result);

// The product's name, for people.
KOPT_MUST_USE kopt_error *kopt_device_name(const kopt_device *device, const char **result);

// A fact about the device.
KOPT_MUST_USE kopt_error *kopt_device_query(const kopt_device *device, kopt_device_fact fact, size_t *result);

// Waits for the device, and gives all memory that no array has back to the system.
KOPT_MUST_USE kopt_error *kopt_device_empty_pool(const kopt_device *device);

// Sets the stack of each GPU thread, which only recursion needs more of than the driver's default of 1 KiB.
KOPT_MUST_USE kopt_error *kopt_device_set_stack_bytes(const kopt_device *device, size_t bytes);

// Waits for the work of every stream. A kernel's fault shows here, unless an earlier call has reported it.
KOPT_MUST_USE kopt_error *kopt_device_synchronize(const kopt_device *device);

// From another thread, stops every launch that is running on the simulator. Each then fails as
// `KOPT_ERROR_KIND_CANCELLED`. A GPU cannot be interrupted, so there this does nothing.
KOPT_MUST_USE kopt_error *kopt_device_cancel(const kopt_device *device);

// Frees a handle to a device.
void kopt_device_free(kopt_device *device);

// A new array of zeros. Neither making an array nor freeing one waits for the device.
KOPT_MUST_USE
kopt_error *kopt_array_new(const kopt_device *device,
                           kopt_memory memory,
                           kopt_type element,
                           size_t rank,
                           const size_t *shape,
                           kopt_array **result);

// Another library's array, without a copy. `address` is that of the element whose indices are all 0; for the
// simulator it is an address in this process.
//
// The memory must stay usable until `release(context)`, and until the launches and copies that use it have ended.
// `release` is called once, when nothing has the array any more and a call finds that kopt's work on it has ended;
// `kopt_device_synchronize` always does. It may be NULL, and is not called if this fails.
KOPT_MUST_USE
kopt_error *kopt_array_wrap(const kopt_device *device,
                            uint64_t address,
                            kopt_type element,
                            size_t rank,
                            const size_t *shape,
                            const ptrdiff_t *strides,
                            kopt_release release,
                            void *context,
                            kopt_array **result);

// A view that starts `offset` elements after the array's first, and must stay within the allocation.
KOPT_MUST_USE
kopt_error *kopt_array_view(const kopt_array *array,
                            ptrdiff_t offset,
                            size_t rank,
                            const size_t *shape,
                            const ptrdiff_t *strides,
                            kopt_array **result);

// CUDA's `CUtensorMap` for copying tiles of the array, as 128 bytes on its device. It keeps the array alive.
// `swizzle` is 0, 32, 64 or 128. What lies outside the array reads as zero, or with `fills_nan` as NaN.
KOPT_MUST_USE
kopt_error *kopt_array_tensor_map(const kopt_array *array,
                                  size_t rank,
                                  const size_t *tile,
                                  size_t swizzle,
                                  bool fills_nan,
                                  kopt_array **result);

// A view of a contiguous array's elements in another shape.
KOPT_MUST_USE
kopt_error *kopt_array_reshape(const kopt_array *array,
                               size_t rank,
                               const size_t *shape,
                               kopt_array **result);

// A view that refuses writes: from the host, by a copy, and by any kernel that may write this argument.
KOPT_MUST_USE kopt_error *kopt_array_read_only(const kopt_array *array, kopt_array **result);

// Waits for earlier launches, and copies every element to the host in row-major order. `size` is their bytes.
KOPT_MUST_USE kopt_error *kopt_array_read(const kopt_array *array, void *data, size_t size);

// Waits for earlier launches, and overwrites every element in row-major order. `size` is their bytes.
KOPT_MUST_USE kopt_error *kopt_array_write(const kopt_array *array, const void *data, size_t size);

// The number of dimensions, and the size and the stride of each.
KOPT_MUST_USE
kopt_error *kopt_array_layout(const kopt_array *array,
                              size_t *rank,
                              const size_t **shape,
                              const ptrdiff_t **strides);

// A fact about the array.
KOPT_MUST_USE kopt_error *kopt_array_query(const kopt_array *array, kopt_array_fact fact, size_t *result);

// Frees a handle to an array.
void kopt_array_free(kopt_array *array);

// Compiles a module for a device, and loads it. NULL options are the defaults.
KOPT_MUST_USE
kopt_error *kopt_program_load(const kopt_device *device,
                              const kopt_module *module,
                              const kopt_options *options,
                              kopt_program **result);

// The kernel that the source calls `name`.
KOPT_MUST_USE
kopt_error *kopt_program_kernel(const kopt_program *program,
                                const char *name,
                                kopt_kernel **result);

// The public `memref.global` of that name, for the host to read and write.
KOPT_MUST_USE
kopt_error *kopt_program_variable(const kopt_program *program,
                                  const char *name,
                                  kopt_array **result);

// The first of its compilation's warnings and remarks, or NULL.
const kopt_diagnostic *kopt_program_diagnostics(const kopt_program *program);

// Frees a program.
void kopt_program_free(kopt_program *program);

// Its name and parameters.
KOPT_MUST_USE kopt_error *kopt_kernel_signature(const kopt_kernel *kernel, const kopt_signature **result);

// A fact about what it takes of the device.
KOPT_MUST_USE kopt_error *kopt_kernel_query(const kopt_kernel *kernel, kopt_kernel_fact fact, size_t *result);

// How many blocks, with these threads and dynamic shared bytes, the whole device holds at once.
// It is the largest grid of a kernel that has a `grid_sync`, and 0 if no such block can be launched.
KOPT_MUST_USE
kopt_error *kopt_kernel_resident_blocks(const kopt_kernel *kernel,
                                        size_t threads,
                                        size_t shared_bytes,
                                        size_t *result);

// Frees a kernel.
void kopt_kernel_free(kopt_kernel *kernel);

// A launch of the kernel. The grid, the block and every argument must be set before it starts.
KOPT_MUST_USE kopt_error *kopt_launch_new(const kopt_kernel *kernel, kopt_launch **result);

// Sets the blocks of the grid. An empty grid does nothing.
KOPT_MUST_USE kopt_error *kopt_launch_set_grid(const kopt_launch *launch, size_t x, size_t y, size_t z);

// Sets the threads of each block.
KOPT_MUST_USE kopt_error *kopt_launch_set_block(const kopt_launch *launch, size_t x, size_t y, size_t z);

// Sets the blocks of each cluster, which is one at first. More need sm_90, and must divide the grid.
KOPT_MUST_USE kopt_error *kopt_launch_set_cluster(const kopt_launch *launch, size_t x, size_t y, size_t z);

// Sets the dynamic shared memory of each block, which is 0 at first.
KOPT_MUST_USE kopt_error *kopt_launch_set_shared_bytes(const kopt_launch *launch, size_t bytes);

// Sets the argument at `index` to the value that has these bytes in memory.
KOPT_MUST_USE
kopt_error *kopt_launch_set_scalar(const kopt_launch *launch,
                                   size_t index,
                                   kopt_type element,
                                   const void *data,
                                   size_t size);

// Sets the argument at `index` to an array, which the launch keeps alive.
KOPT_MUST_USE
kopt_error *kopt_launch_set_array(const kopt_launch *launch,
                                  size_t index,
                                  const kopt_array *array);

// Sets the argument at `index` to a struct as it lies in memory.
KOPT_MUST_USE
kopt_error *kopt_launch_set_bytes(const kopt_launch *launch,
                                  size_t index,
                                  const void *data,
                                  size_t size);

// Does all that `kopt_launch_start` would do before it starts the kernel, so that starting is quick.
KOPT_MUST_USE kopt_error *kopt_launch_prepare(const kopt_launch *launch);

// Checks the launch against the kernel's parameters and the device's limits, and starts it. A NULL stream is the
// default one. The call may return before the kernel ends.
KOPT_MUST_USE
kopt_error *kopt_launch_start(const kopt_launch *launch,
                              const kopt_stream *stream);

// Frees a launch.
void kopt_launch_free(kopt_launch *launch);

// Compiles the host function that the source calls `name`. Every argument must be set before the call runs.
KOPT_MUST_USE kopt_error *kopt_call_new(const kopt_program *program, const char *name, kopt_call **result);

// The function's name and parameters.
KOPT_MUST_USE kopt_error *kopt_call_signature(const kopt_call *call, const kopt_signature **result);

// Sets the argument at `index` to the value that has these bytes in memory.
KOPT_MUST_USE
kopt_error *kopt_call_set_scalar(const kopt_call *call,
                                 size_t index,
                                 kopt_type element,
                                 const void *data,
                                 size_t size);

// Sets the argument at `index` to an array, which the call keeps alive.
KOPT_MUST_USE kopt_error *kopt_call_set_array(const kopt_call *call, size_t index, const kopt_array *array);

// Sets the argument at `index` to a struct as it lies in memory.
KOPT_MUST_USE
kopt_error *kopt_call_set_bytes(const kopt_call *call,
                                size_t index,
                                const void *data,
                                size_t size);

// Checks the arguments, runs the function, and waits for all the work that it has started.
KOPT_MUST_USE kopt_error *kopt_call_run(const kopt_call *call);

// The last run's result at `index`, which is an array.
KOPT_MUST_USE kopt_error *kopt_call_result_array(const kopt_call *call, size_t index, kopt_array **result);

// Copies out the last run's result at `index`, which is a scalar or a struct of `size` bytes.
KOPT_MUST_USE
kopt_error *kopt_call_result_value(const kopt_call *call,
                                   size_t index,
                                   void *data,
                                   size_t size);

// Frees a call.
void kopt_call_free(kopt_call *call);

// As `kopt_launch_prepare`, and says which code the launch would run.
KOPT_MUST_USE kopt_error *kopt_launch_explain(const kopt_launch *launch, kopt_explanation **result);

// Times several ways to compile the launch's variant, on copies of its arrays, and keeps the fastest: in this program,
// and through the cache in later ones. A note in the result gives the times. A kernel with a bare pointer is refused.
KOPT_MUST_USE
kopt_error *kopt_launch_tune(const kopt_launch *launch,
                             kopt_explanation **result);

// The variant, counted from 0 in the order in which the kernel's were compiled; -1 for the general kernel.
KOPT_MUST_USE kopt_error *kopt_explanation_variant(const kopt_explanation *explanation, ptrdiff_t *result);

// A fact about what that code takes of the device.
KOPT_MUST_USE
kopt_error *kopt_explanation_query(const kopt_explanation *explanation,
                                   kopt_kernel_fact fact,
                                   size_t *result);

// The first diagnostic, or NULL: a warning if a variant could not be compiled, and any remarks.
const kopt_diagnostic *kopt_explanation_diagnostics(const kopt_explanation *explanation);

// Frees an explanation.
void kopt_explanation_free(kopt_explanation *explanation);

// As `kopt_module_compile`, for the variant that is specialised to a launch of one of the module's kernels.
//
// The launch may be on any device, and does not start. The manifest says which launches the result serves, and how to
// start them. Where there can be no variant, the result is the whole module's, with a warning that says why.
KOPT_MUST_USE
kopt_error *kopt_module_compile_for(const kopt_module *module,
                                    const kopt_launch *launch,
                                    kopt_stage stage,
                                    const kopt_options *options,
                                    kopt_artifact **result);

// Compiles a bundle: one file with the general kernels, and a variant for each launch, for each target.
//
// A target is an architecture such as "sm_90", or "cpu" for the simulator. The launches may be on any device, and do not
// start. `kopt_module_parse` reads the result, which a GPU then runs without NVIDIA's compiler.
KOPT_MUST_USE
kopt_error *kopt_module_bundle(const kopt_module *module,
                               const char *const *targets,
                               size_t target_count,
                               const kopt_launch *const *launches,
                               size_t launch_count,
                               const kopt_options *options,
                               kopt_artifact **result);

// A new stream.
KOPT_MUST_USE kopt_error *kopt_stream_new(const kopt_device *device, kopt_stream **result);

// Another library's `CUstream`, of the GPU's primary context. NULL is the default stream, CUDA's legacy one.
// `release` is as for `kopt_array_wrap`.
KOPT_MUST_USE
kopt_error *kopt_stream_wrap(const kopt_device *device,
                             void *handle,
                             kopt_release release,
                             void *context,
                             kopt_stream **result);

// The `CUstream`, for other libraries' use.
KOPT_MUST_USE kopt_error *kopt_stream_handle(const kopt_stream *stream, void **result);

// Waits for the stream's work so far, and reports the faults of its kernels.
KOPT_MUST_USE kopt_error *kopt_stream_synchronize(const kopt_stream *stream);

// Whether the stream's work so far has ended.
KOPT_MUST_USE kopt_error *kopt_stream_is_done(const kopt_stream *stream, bool *result);

// Makes the stream's later work wait for the event, as it was last recorded. The host does not wait.
KOPT_MUST_USE kopt_error *kopt_stream_wait(const kopt_stream *stream, const kopt_event *event);

// Makes the stream's later work wait for every launch and copy so far that has the array, on whichever stream.
// This is how to hand an array to another library's stream. The host does not wait.
KOPT_MUST_USE
kopt_error *kopt_stream_wait_for(const kopt_stream *stream,
                                 const kopt_array *array);

// Starts a copy between two arrays of one type and shape. They may have any strides, and may overlap.
// One may be on another device; the simulator's arrays are the host's memory.
KOPT_MUST_USE
kopt_error *kopt_stream_copy(const kopt_stream *stream,
                             const kopt_array *from,
                             const kopt_array *to);

// Records the launches and copies that `work(stream, context)` puts on the stream, without running them.
// The stream must not be the default one. Until `work` returns, no thread may use that one, or wait for the device.
// If `work` returns an error, so does this.
KOPT_MUST_USE
kopt_error *kopt_stream_capture(const kopt_stream *stream,
                                kopt_work work,
                                void *context,
                                kopt_graph **result);

// Frees a handle to a stream.
void kopt_stream_free(kopt_stream *stream);

// A new event.
KOPT_MUST_USE kopt_error *kopt_event_new(const kopt_device *device, kopt_event **result);

// Moves the event to the end of the stream's work so far.
KOPT_MUST_USE kopt_error *kopt_event_record(const kopt_event *event, const kopt_stream *stream);

// Waits for the event, and reports the faults of the kernels before it in its stream.
KOPT_MUST_USE kopt_error *kopt_event_synchronize(const kopt_event *event);

// Whether the work before the event has ended.
KOPT_MUST_USE kopt_error *kopt_event_is_done(const kopt_event *event, bool *result);

// Waits for both events, and gives the seconds from `start` to `end` on the device's clock.
KOPT_MUST_USE kopt_error *kopt_event_seconds(const kopt_event *start, const kopt_event *end, double *result);

// Frees an event.
void kopt_event_free(kopt_event *event);

// Starts all of it on a stream of the same device.
KOPT_MUST_USE kopt_error *kopt_graph_start(const kopt_graph *graph, const kopt_stream *stream);

// Frees a graph.
void kopt_graph_free(kopt_graph *graph);

// An empty module. Diagnostics give `name` until `kopt_build_location` is called.
KOPT_MUST_USE kopt_error *kopt_builder_new(const char *name, kopt_builder **result);

// Verifies the module, or returns the first misuse of the builder. Either way the builder is then as new.
KOPT_MUST_USE kopt_error *kopt_builder_finish(const kopt_builder *builder, kopt_module **result);

// The text that `kopt_builder_finish` would verify.
KOPT_MUST_USE kopt_error *kopt_builder_to_mlir(const kopt_builder *builder, kopt_artifact **result);

// The first misuse so far. Only `kopt_builder_finish` checks all of an op's rules.
KOPT_MUST_USE kopt_error *kopt_builder_check(const kopt_builder *builder);

// The type of a value; NULL if this builder did not make it.
const char *kopt_builder_type_of(const kopt_builder *builder, kopt_value value);

// Frees a builder.
void kopt_builder_free(kopt_builder *builder);

// Reports the frontend's own error at the current location, unless there has been one already.
void kopt_build_fail(const kopt_builder *builder, const char *message);

// Says where in the frontend's source the next ops come from. Lines and columns count from 1.
void kopt_build_location(const kopt_builder *builder, const char *file, uint32_t line, uint32_t column);

// Says that the next ops are those of `callee`, which the frontend inlines at the current location.
void kopt_build_push_call_site(const kopt_builder *builder, const char *callee);

// Goes back to the location of the last `kopt_build_push_call_site`.
void kopt_build_pop_call_site(const kopt_builder *builder);

// Begins an entry point with `count` parameters, whose values go to `parameters`.
// Their `names` are for debuggers, and the list may be NULL.
void kopt_build_begin_kernel(const kopt_builder *builder,
                             const char *name,
                             const char *const *types,
                             const char *const *names,
                             kopt_value *parameters,
                             size_t count);

// Begins a device function, with parameters as for a kernel. It can be called at once, from itself too.
// If it is `exported`, linked code can call it by `name`, with the CUDA C ABI.
kopt_function kopt_build_begin_function(const kopt_builder *builder,
                                        const char *name,
                                        const char *const *types,
                                        const char *const *names,
                                        kopt_value *parameters,
                                        size_t count,
                                        const char *const *result_types,
                                        size_t result_count,
                                        bool exported);

// Bounds the kernel that is being built.
void kopt_build_bound(const kopt_builder *builder, kopt_bound bound, uint32_t limit);

// Declares a function with the C ABI: one of libdevice's `__nv_*`, or one from a linked file.
kopt_function kopt_build_import(const kopt_builder *builder,
                                const char *name,
                                const char *const *types,
                                size_t count,
                                const char *const *result_types,
                                size_t result_count);

// Calls a device function or an import.
void kopt_build_call(const kopt_builder *builder,
                     kopt_function function,
                     const kopt_value *arguments,
                     size_t count,
                     kopt_value *results,
                     size_t result_count);

// Defines a device variable: an array with a static shape, which starts as `data`, or as zeros if `size` is 0.
// It keeps its contents between launches, and the host can reach it by `name`.
kopt_global kopt_build_global(const kopt_builder *builder,
                              const char *name,
                              const char *array_type,
                              const void *data,
                              size_t size);

// A device variable, as an array.
kopt_value kopt_build_get_global(const kopt_builder *builder, kopt_global global);

// Declares a variable for the whole of the current function. The name is for debuggers, and may be empty.
// It is zero until it is set; an array must be set before it is used.
kopt_variable kopt_build_variable(const kopt_builder *builder, const char *name, const char *value_type);

// The value that the variable has here.
kopt_value kopt_build_get(const kopt_builder *builder, kopt_variable variable);

// Assigns to the variable.
void kopt_build_set(const kopt_builder *builder, kopt_variable variable, kopt_value value);

// Begins code that runs if `condition`, an i1, holds.
void kopt_build_begin_if(const kopt_builder *builder, kopt_value condition);

// Goes on to the other arm of the innermost construct, an `if`. One `kopt_build_end` closes both.
void kopt_build_begin_else(const kopt_builder *builder);

// Begins a loop over Python's `range(start, stop, stride)`, three signed integers of one type. Gives its counter.
kopt_value kopt_build_begin_for(const kopt_builder *builder,
                                kopt_value start,
                                kopt_value stop,
                                kopt_value stride);

// Begins the part of a `while` loop that computes its condition, before each round. No jump may leave it.
void kopt_build_begin_while(const kopt_builder *builder);

// Ends that part, and begins the body, which runs if `condition` holds. One `kopt_build_end` closes the loop.
void kopt_build_begin_do(const kopt_builder *builder, kopt_value condition);

// Closes the innermost `if`, loop or function. A function without results returns there.
void kopt_build_end(const kopt_builder *builder);

// Leaves the innermost loop. As after every jump, the rest of the current construct is dropped.
void kopt_build_break(const kopt_builder *builder);

// Starts the next round of the innermost loop.
void kopt_build_continue(const kopt_builder *builder);

// Leaves the function with its results. In a kernel it ends the thread.
void kopt_build_return(const kopt_builder *builder, const kopt_value *values, size_t count);

// Builds any op by its name in MLIR, its keyword and its options, as in "kernel.atomic add scope=block", and gives
// its first result. Operands are in MLIR's order, an array followed by its indices. `result_type` is that of a
// result that they do not determine, as of a conversion or a new array, and else NULL.
kopt_value kopt_build_op(const kopt_builder *builder,
                         const char *op,
                         const kopt_value *operands,
                         size_t count,
                         const char *result_type);

// As `kopt_build_op`, but gives every result.
void kopt_build_apply(const kopt_builder *builder,
                      const char *op,
                      const kopt_value *operands,
                      size_t count,
                      const char *result_type,
                      kopt_value *results,
                      size_t result_count);

// A constant of an integer type or "index", which must hold `value` as a signed or an unsigned number.
kopt_value kopt_build_integer(const kopt_builder *builder, const char *value_type, int64_t value);

// A constant of a float type: `value`, rounded to nearest.
kopt_value kopt_build_float(const kopt_builder *builder, const char *value_type, double value);

// The constant that has these bytes in memory.
kopt_value kopt_build_constant(const kopt_builder *builder, kopt_type element, const void *data, size_t size);

// A table in constant memory: an array with a static shape, whose elements are `data` in row-major order.
kopt_value kopt_build_table(const kopt_builder *builder,
                            const char *array_type,
                            const void *data,
                            size_t size);

// Prints on the host's standard output, as `printf` does.
void kopt_build_printf(const kopt_builder *builder,
                       const char *format,
                       const kopt_value *values,
                       size_t count);

// Ends the thread, and reports `message` to the host, unless `condition` holds.
// If there are `values`, which are indices, each takes the place of a `{}`.
void kopt_build_assert(const kopt_builder *builder,
                       kopt_value condition,
                       const char *message,
                       const kopt_value *values,
                       size_t count);

// Inline PTX, which only a GPU runs. `$0`, `$1` and so on are the results and then the operands, and
// `constraints` are LLVM's, as in "=r,r". Unless it has `side_effects`, it may be moved, merged or dropped.
void kopt_build_asm(const kopt_builder *builder,
                    const char *ptx,
                    const char *constraints,
                    const kopt_value *operands,
                    size_t count,
                    const char *const *result_types,
                    kopt_value *results,
                    size_t result_count,
                    bool side_effects);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* KOPT_H */
