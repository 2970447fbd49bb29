// RUN: kopt %s --convert-kernel-to-nvvm --split-input-file --verify-diagnostics

func.func @wide(%mask: i32, %v: f64) {
  // expected-error @+1 {{'kernel.shuffle' is lowered by kernel-expand-ops; run that first}}
  %r = kernel.shuffle idx %mask, %v, %mask : f64
  return
}

// -----

func.func @narrow(%v: f32) {
  // expected-error @+1 {{'kernel.printf' is lowered by kernel-expand-ops; run that first}}
  kernel.printf "%f", %v : f32
  return
}

// -----

func.func @position() {
  // expected-error @+1 {{'kernel.lane_id' is lowered by convert-kernel-to-gpu; run that first}}
  %lane = kernel.lane_id
  return
}
