// RUN: kopt compile %s --emit ptx --arch sm_75 --fast-math | FileCheck %s --check-prefixes=CHECK,SM75
// RUN: kopt compile %s --emit ptx --arch sm_80 --fast-math | FileCheck %s --check-prefixes=CHECK,SM80,NEWER
// RUN: kopt compile %s --emit ptx --arch sm_90 --fast-math | FileCheck %s --check-prefixes=CHECK,SM90,NEWER

// CHECK-LABEL: unfused(
// CHECK:       mul.rn.f16 %
// CHECK:       add.rn.f16 %
func.func @unfused(%a: f16, %b: f16) -> f16 {
  %product = kernel.hmul %a, %b : f16
  %sum = kernel.hadd %product, %a : f16
  return %sum : f16
}

// CHECK-LABEL:   pairs(
// CHECK-NOT:     prmt
// CHECK-COUNT-4: fma.rn.f16x2
// CHECK-NOT:     {{prmt|fma}}
// CHECK:         ret;
kernel.func @pairs(%x: memref<vector<8xf16>>) {
  %v = memref.load %x[] : memref<vector<8xf16>>
  %r = kernel.hfma %v, %v, %v : vector<8xf16>
  memref.store %r, %x[] : memref<vector<8xf16>>
  kernel.return
}

// CHECK-LABEL: three_lanes(
// CHECK-DAG:   sub.rn.f16x2
// CHECK-DAG:   sub.rn.f16 %
func.func @three_lanes(%a: f16, %b: f16, %c: f16) -> f16 {
  %v = vector.from_elements %a, %b, %c : vector<3xf16>
  %w = vector.from_elements %b, %c, %a : vector<3xf16>
  %r = kernel.hsub %v, %w : vector<3xf16>
  %first = vector.extract %r[0] : f16 from vector<3xf16>
  %last = vector.extract %r[2] : f16 from vector<3xf16>
  %both = kernel.hmul %first, %last : f16
  return %both : f16
}

// CHECK-LABEL: bfloat_sum(
// SM75:        add.rn.f32
// SM80:        fma.rn.bf16 %
// SM90:        add.rn.bf16 %
func.func @bfloat_sum(%a: bf16, %b: bf16) -> bf16 {
  %r = kernel.hadd %a, %b : bf16
  return %r : bf16
}

// CHECK-LABEL: bfloat_fma(
// SM75-DAG:    fma.rm.f32
// SM75-DAG:    fma.rp.f32
// NEWER:       fma.rn.bf16 %
func.func @bfloat_fma(%a: bf16, %b: bf16, %c: bf16) -> bf16 {
  %r = kernel.hfma %a, %b, %c : bf16
  return %r : bf16
}

// CHECK-LABEL: larger(
// SM75:        max.f32
// NEWER:       max.f16 %
func.func @larger(%a: f16, %b: f16) -> f16 {
  %r = kernel.hmax %a, %b : f16
  return %r : f16
}

// CHECK-LABEL: differs(
// SM75:        setp.ne.f32
// SM80:        setp.ne.f32
// SM90:        setp.ne.bf16 %
func.func @differs(%a: bf16, %b: bf16) -> i1 {
  %r = kernel.hcmp ne %a, %b : bf16
  return %r : i1
}

// CHECK-LABEL: unflushed(
// CHECK-NOT:   {{(cvt|mul).*ftz}}
// CHECK:       div.rn.f32
// CHECK-NOT:   {{(cvt|mul).*ftz}}
// CHECK:       sqrt.rn.f32
// CHECK-NOT:   {{(cvt|mul).*ftz}}
// CHECK:       lg2.approx.f32
// CHECK-NOT:   {{(cvt|mul).*ftz}}
// CHECK:       ex2.approx.f32
// CHECK-NOT:   {{(cvt|mul).*ftz}}
// CHECK:       ret;
func.func @unflushed(%a: bf16, %b: bf16) -> bf16 {
  %quotient = kernel.hdiv %a, %b : bf16
  %root = kernel.hsqrt %quotient : bf16
  %log = kernel.hlog %root : bf16
  %r = kernel.hexp10 %log : bf16
  return %r : bf16
}

// CHECK-LABEL: signs(
// CHECK-NOT:   f16
// CHECK:       or.b{{16|32}} {{.*}}32768
// CHECK-NOT:   f16
// CHECK:       ret;
func.func @signs(%a: f16) -> f16 {
  %magnitude = kernel.habs %a : f16
  %r = kernel.hneg %magnitude : f16
  return %r : f16
}
