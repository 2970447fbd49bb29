// kernel.printf writes what C's printf would, on the simulator and on the GPU.

// DEFINE: %{device} = cpu
// DEFINE: %{run} = kopt run %s --device %{device} --grid 1 --kernel
// DEFINE: %{check} = FileCheck %s --match-full-lines --strict-whitespace --check-prefix
// DEFINE: %{all} = %{run} integers --block 1 --arg -2 | %{check}=INTEGERS && \
// DEFINE:   %{run} floats --block 1 --arg -1.5 | %{check}=FLOATS && \
// DEFINE:   %{run} text --block 1 | %{check}=TEXT && \
// DEFINE:   %{run} threads --block 3 | %{check}=THREADS

// RUN: %{all}
// REDEFINE: %{device} = gpu
// RUN: %if gpu %{ %{all} %}

kernel.func @integers(%long: i64) {
  %int = arith.trunci %long : i64 to i32
  %short = arith.trunci %long : i64 to i16
  %byte = arith.trunci %long : i64 to i8
  %true = arith.cmpi eq, %long, %long : i64
  %index = arith.index_cast %long : i64 to index
  // INTEGERS:1 -2 -2 -2 -2 -2
  kernel.printf "%d %d %i %d %ld %lld\n", %true, %byte, %short, %int, %long, %index : i1, i8, i16, i32, i64, index
  // INTEGERS-NEXT:1 254 fffe 37777777776 FFFFFFFFFFFFFFFE
  kernel.printf "%u %u %x %o %llX\n", %true, %byte, %short, %int, %long : i1, i8, i16, i32, i64
  // INTEGERS-NEXT:1 -2 254 4294967294
  kernel.printf "%ld %ld %lu %llu\n", %true, %byte, %byte, %int : i1, i8, i8, i32
  // INTEGERS-NEXT:|   -2|-2   |-0002|+1|-002|0xfe|
  kernel.printf "|%5d|%-5d|%05d|%+d|%.3d|%#x|\n", %int, %int, %int, %true, %int, %byte : i32, i32, i32, i1, i32, i8
  kernel.return
}

kernel.func @floats(%double: f64) {
  %float = arith.truncf %double : f64 to f32
  %half = arith.truncf %double : f64 to f16
  %brain = arith.truncf %double : f64 to bf16
  %byte = arith.fptosi %double : f64 to i8
  %infinity = arith.constant 0x7F800000 : f32
  // FLOATS:-1.500000 -1 -1.500000e+00 -1.5 -1.50E+00
  kernel.printf "%f %d %e %g %.2E\n", %half, %byte, %brain, %float, %double : f16, i8, bf16, f32, f64
  // FLOATS-NEXT:|  -1.50|-2  |-0x1.8p+0|inf|
  kernel.printf "|%7.2f|%-4.0f|%a|%f|\n", %double, %double, %double, %infinity : f64, f64, f64, f32
  kernel.return
}

kernel.func @text() {
  %letter = arith.constant 107 : i8
  // TEXT:100% "größe" \ {} k
  kernel.printf "100%% \"größe\" \\ {} "
  kernel.printf "%c\n", %letter : i8
  kernel.return
}

// THREADS-DAG:thread 0
// THREADS-DAG:thread 1
// THREADS-DAG:thread 2
kernel.func @threads() {
  %t = kernel.thread_id x
  kernel.printf "thread %lu\n", %t : index
  kernel.return
}
