// Exports, which kernels may call too. Narrow values follow the C ABI.
func.func @exported_mix(%flag: i1, %byte: i8, %short: i16, %scale: f32, %total: f64) -> f64 {
  %0 = arith.uitofp %flag : i1 to f64
  %1 = arith.sitofp %byte : i8 to f64
  %2 = arith.uitofp %short : i16 to f64
  %3 = arith.extf %scale : f32 to f64
  %4 = arith.addf %0, %1 : f64
  %5 = arith.mulf %2, %3 : f64
  %6 = arith.addf %4, %5 : f64
  %7 = arith.addf %6, %total : f64
  return %7 : f64
}

kernel.func @export_of_numbers(%flag: i1, %byte: i8, %short: i16, %scale: f32, %total: f64, %out: memref<f64>) {
  %result = func.call @exported_mix(%flag, %byte, %short, %scale, %total) : (i1, i8, i16, f32, f64) -> f64
  memref.store %result, %out[] : memref<f64>
  kernel.return
}

func.func @exported_add(%from: !llvm.ptr, %to: !llvm.ptr) {
  %0 = llvm.load %from : !llvm.ptr -> i32
  %1 = llvm.load %to : !llvm.ptr -> i32
  %sum = arith.addi %0, %1 : i32
  llvm.store %sum, %to : i32, !llvm.ptr
  return
}

// Adds a table's element to a local, that to a shared, and that to a global one.
kernel.func @export_of_pointers_into_every_memory(%x: memref<3xi32>) {
  %table = kernel.const_array dense<[100, 200, 300]> : memref<3xi32>
  %local = kernel.local_array : memref<3xi32>
  %shared = kernel.shared_array : memref<3xi32>
  %t = kernel.thread_id x
  %value = memref.load %x[%t] : memref<3xi32>
  memref.store %value, %local[%t] : memref<3xi32>
  memref.store %value, %shared[%t] : memref<3xi32>
  %0 = kernel.address_of %table[%t] : memref<3xi32>
  %1 = kernel.address_of %local[%t] : memref<3xi32>
  %2 = kernel.address_of %shared[%t] : memref<3xi32>
  %3 = kernel.address_of %x[%t] : memref<3xi32>
  func.call @exported_add(%0, %1) : (!llvm.ptr, !llvm.ptr) -> ()
  func.call @exported_add(%1, %2) : (!llvm.ptr, !llvm.ptr) -> ()
  func.call @exported_add(%2, %3) : (!llvm.ptr, !llvm.ptr) -> ()
  kernel.return
}

func.func private @fibonacci(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %trivial = arith.cmpi sle, %n, %c1 : i32
  cf.cond_br %trivial, ^base, ^step
^base:
  return %n : i32
^step:
  %fewer = arith.subi %n, %c1 : i32
  %sum = func.call @sum_of_two(%fewer) : (i32) -> i32
  return %sum : i32
}

func.func private @sum_of_two(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %fewer = arith.subi %n, %c1 : i32
  %0 = func.call @fibonacci(%n) : (i32) -> i32
  %1 = func.call @fibonacci(%fewer) : (i32) -> i32
  %sum = arith.addi %0, %1 : i32
  return %sum : i32
}

kernel.func @mutual_recursion(%x: memref<?xi32>) {
  %t = kernel.thread_id x
  %n = memref.load %x[%t] : memref<?xi32>
  %result = func.call @fibonacci(%n) : (i32) -> i32
  memref.store %result, %x[%t] : memref<?xi32>
  kernel.return
}

// Each level trades with a partner through the function's one shared array.
func.func private @butterfly(%distance: index, %value: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %distance, %c0 : index
  %total = scf.if %done -> i32 {
    scf.yield %value : i32
  } else {
    %mail = kernel.shared_array : memref<64xi32>
    %t = kernel.thread_id x
    %half = arith.shrui %distance, %c1 : index
    %mine = func.call @butterfly(%half, %value) : (index, i32) -> i32
    memref.store %mine, %mail[%t] : memref<64xi32>
    kernel.barrier
    %partner = arith.xori %t, %distance : index
    %theirs = memref.load %mail[%partner] : memref<64xi32>
    kernel.barrier
    %sum = arith.addi %mine, %theirs : i32
    scf.yield %sum : i32
  }
  return %total : i32
}

kernel.func @barriers_under_recursion(%distance: index, %x: memref<64xi32>) {
  %t = kernel.thread_id x
  %value = memref.load %x[%t] : memref<64xi32>
  %total = func.call @butterfly(%distance, %value) : (index, i32) -> i32
  memref.store %total, %x[%t] : memref<64xi32>
  kernel.return
}

kernel.func @unused_poison(%chosen: i1, %out: memref<i32>) {
  %poison = ub.poison : i32
  %five = arith.constant 5 : i32
  %value = arith.select %chosen, %five, %poison : i32
  memref.store %value, %out[] : memref<i32>
  kernel.return
}
