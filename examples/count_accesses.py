"""A pass in Python that makes a kernel count its loads and stores of global memory.

usage: python count_accesses.py
"""

import numpy as np

import kopt
from kopt.extend import Builder, Op, Value

#: Reverses each block's part of an array, by way of shared memory.
SOURCE = """
kernel.func @reverse(%x: memref<?xf32>) {
  %tile = kernel.shared_array : memref<64xf32>
  %i = kernel.global_id x
  %own = kernel.thread_id x
  %last = arith.constant 63 : index
  %other = arith.subi %last, %own : index
  %old = memref.load %x[%i] : memref<?xf32>
  memref.store %old, %tile[%own] : memref<64xf32>
  kernel.barrier
  %new = memref.load %tile[%other] : memref<64xf32>
  memref.store %new, %x[%i] : memref<?xf32>
  kernel.return
}
"""
COUNTS = "memref<2xi64>"


def count_accesses(module: Op) -> None:
    """Adds the device variable `accesses`, whose two elements count the loads and the stores."""
    zeros = {"type": COUNTS, "initial_value": "dense<0> : tensor<2xi64>"}
    Builder.at_end(module.regions[0][0]).build("memref.global accesses", attributes=zeros)
    for op in module.walk("memref.load", "memref.store"):
        # A store's first operand is the value.
        position = int(op.name == "memref.store")
        if is_global(op.operands[position]):
            b = Builder.before(op)
            [counts] = b.build("memref.get_global accesses", results=[COUNTS]).results
            b.op("kernel.atomic add", b.constant(1, "i64"), counts, b.constant(position, "index"))


def is_global(array: Value) -> bool:
    """Whether it is a parameter, or a view of one."""
    op = array.defining_op
    return op is None or (op.name.startswith("memref.") and bool(op.operands) and is_global(op.operands[0]))


def main() -> None:
    # Once calls are inlined, every parameter is a kernel's.
    options = kopt.Options(passes=[("kernel", "inline"), ("kernel", count_accesses)])
    program = kopt.Device().load(kopt.Module.parse(SOURCE), options)
    program.kernel("reverse").launch(2048, 64, np.arange(2048 * 64, dtype=np.float32))
    loads, stores = program.variable("accesses").to_numpy()
    print(f"{loads} loads and {stores} stores")


if __name__ == "__main__":
    main()
