// RUN: kopt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{'kernel.exclusive' on parameter 0, which takes no value, but has false}}
kernel.func @k(%x: memref<?xf32> {kernel.exclusive = false}) { kernel.return }

// -----
// expected-error @+1 {{'kernel.alignmnet' on parameter 0, which is no fact about an argument}}
kernel.func @k(%x: memref<?xf32> {kernel.alignmnet = 16}) { kernel.return }

// -----
// expected-error @+1 {{must be a power of two, not 12}}
kernel.func @k(%x: memref<?xf32> {kernel.alignment = 12}) { kernel.return }

// -----
// expected-error @+1 {{is a fact about an array, not about f32}}
kernel.func @k(%x: f32 {kernel.exclusive}) { kernel.return }

// -----
// expected-error @+1 {{can never hold: no multiple of 8 lies from 1 to 7}}
kernel.func @k(%n: i32 {kernel.known = array<i64: 1, 7, 8>}) { kernel.return }

// -----
// expected-error @+1 {{must be an array<i64> of 6 numbers, one range for each size}}
kernel.func @k(%x: memref<?x?xf32> {kernel.known = array<i64: 1, 7, 1>}) { kernel.return }

// -----
// expected-error @+1 {{may have 1024 threads at most, not 2048}}
kernel.func @k() attributes {kernel.block = array<i64: 1024, 2, 1>} { kernel.return }

// -----
// expected-error @+1 {{'kernel.blocks', which is no fact about a launch}}
kernel.func @k() attributes {kernel.blocks = array<i64: 1, 1, 1>} { kernel.return }
