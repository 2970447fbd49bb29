//! `kernel.printf` assembles everywhere, and leaves the thread as it was. Its text is checked under `lit/`.

use crate::harness::Module;

const SOURCE: &str = r#"
kernel.func @returns(%loud: i1, %x: memref<?xi16>) {
  %t = kernel.thread_id x
  %old = memref.load %x[%t] : memref<?xi16>
  %half = arith.sitofp %old : i16 to f16
  %pointer = kernel.address_of %x[%t] : memref<?xi16>
  kernel.printf ""
  scf.if %loud {
    kernel.printf "%d %lu %d %f %p\n", %loud, %t, %old, %half, %pointer : i1, index, i16, f16, !llvm.ptr
  }
  %new = arith.addi %old, %old : i16
  memref.store %new, %x[%t] : memref<?xi16>
  kernel.return
}"#;

pub fn module() -> Module {
    let mut module = Module::new("printf", SOURCE);
    module.case("returns", |case| case.block([2]).scalar(false).inout(&[3i16, -4], &[6, -8]));
    module
}
