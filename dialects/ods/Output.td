// Output and faults

def Kernel_PrintfOp : Kernel_VerifiedOp<"printf"> {
  let summary = "Prints on the host's standard output";
  let description = [{
    The format is C's, with flags, widths and precisions written as numbers, and is checked against the operands, of
    which there are at most 32. The text appears by the time the host synchronises; threads print in no set order.

    | conversion | operand |
    |---|---|
    | `d`, `i` | an integer of up to 32 bits, widened with its sign, except that an i1 is 0 or 1 |
    | `u`, `o`, `x`, `X`, `c` | an integer of up to 32 bits, widened with zeros |
    | the same after `l` or `ll` | any integer, or an index |
    | `f`, `F`, `e`, `E`, `g`, `G`, `a`, `A` | any float, widened to f64 |
    | `p` | an `!llvm.ptr` |

    ```mlir
    kernel.printf "%d %.2f\n", %i, %x : i32, f32
    ```
  }];
  let numba = ["print"];
  let cuda = ["printf"];
  let arguments = (ins StrAttr:$format, Variadic<AnyType>:$values);
  let assemblyFormat = "$format attr-dict (`,` $values^ `:` type($values))?";
}

def Kernel_AssertOp : Kernel_VerifiedOp<"assert"> {
  let summary = "Ends the thread with an error unless the condition holds";
  let description = [{
    A thread that fails ends, from any depth of calls, and counts as having returned. The first failure is recorded
    with its location, block and thread. The host gets it as an error from a later call, and the device stays
    usable. `cf.assert` means the same. Neither may be reached from an exported function, whose caller has no record.

    With operands after the message, each `{}` in it stands for one of them, as a signed number; there may be 64.
    Without any, the message is plain text.

    ```mlir
    kernel.assert %ok, "weights are not negative"
    kernel.assert %fits, "row {} is past the last, {}"(%row, %last)
    ```
  }];
  let numba = ["assert", "raise"];
  let cuda = ["assert"];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<Index>:$values);
  let assemblyFormat = "$condition `,` $message (`` `(` $values^ `)`)? attr-dict";
}
