// RUN: kopt compile %s --emit cubin -o %t
// RUN: kopt run %s --device cpu --grid 1 --block 1 --arg '[-5,-7,100,-100]' --arg 2 --arg zeros:5 --print 2 | FileCheck %s

// Only the first two lanes count.
// CHECK: [-12, 35, -5, -7, -7]
kernel.func @masked(%v: vector<4xi8>, %n: index, %out: memref<5xi8>) {
  %mask = vector.create_mask %n : vector<4xi1>
  %zero = arith.constant 0 : i8
  %sum = vector.mask %mask { vector.multi_reduction <add>, %v, %zero [0] : vector<4xi8> to i8 } : vector<4xi1> -> i8
  %product = vector.mask %mask { vector.reduction <mul>, %v : vector<4xi8> into i8 } : vector<4xi1> -> i8
  %most = vector.mask %mask { vector.reduction <maxsi>, %v : vector<4xi8> into i8 } : vector<4xi1> -> i8
  %least = vector.mask %mask { vector.reduction <minsi>, %v : vector<4xi8> into i8 } : vector<4xi1> -> i8
  %unsigned = vector.mask %mask { vector.reduction <minui>, %v : vector<4xi8> into i8 } : vector<4xi1> -> i8
  %all = vector.from_elements %sum, %product, %most, %least, %unsigned : vector<5xi8>
  affine.vector_store %all, %out[0] : memref<5xi8>, vector<5xi8>
  kernel.return
}
