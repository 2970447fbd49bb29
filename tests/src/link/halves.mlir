// A kernel calls CUDA C++, which calls back. All three store 16-bit floats, which LTO is reported to have erased.
func.func private @store_and_copy(!llvm.ptr, !llvm.ptr, f32)

func.func @store_half(%place: !llvm.ptr, %value: f32) {
  %half = arith.truncf %value : f32 to f16
  llvm.store %half, %place : f16, !llvm.ptr
  return
}

kernel.func @k(%x: memref<?xf16>, %y: memref<?xf16>) {
  %i = kernel.thread_id x
  %number = arith.index_cast %i : index to i32
  %value = arith.sitofp %number : i32 to f32
  %first = kernel.address_of %x[%i] : memref<?xf16>
  %second = kernel.address_of %y[%i] : memref<?xf16>
  func.call @store_and_copy(%first, %second, %value) : (!llvm.ptr, !llvm.ptr, f32) -> ()
  %copy = memref.load %y[%i] : memref<?xf16>
  %twice = arith.addf %copy, %copy : f16
  memref.store %twice, %y[%i] : memref<?xf16>
  kernel.return
}
