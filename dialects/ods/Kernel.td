// The `kernel` dialect: one file for each family of ops.

include "Base.td"
include "Functions.td"
include "Position.td"
include "Arrays.td"
include "Synchronisation.td"
include "Warp.td"
include "Atomics.td"
include "Half.td"
include "Complex.td"
include "Bits.td"
include "Output.td"
