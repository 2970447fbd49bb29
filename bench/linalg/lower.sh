#!/usr/bin/env bash
# Lowers the programs here with upstream's passes alone. usage: lower.sh KOPT FOLDER
#
# FOLDER gets NAME.mlir, which has launches of 16 × 16 threads, and MODULE.ptx, which upstream's NVVM pipeline makes of
# each gpu.module in that. The benchmark does not link those passes, and looks for the folder beside itself.
set -euo pipefail

readonly KOPT=$1 FOLDER=$2
mkdir -p "$FOLDER"
for source in "$(dirname "$0")"/*.mlir; do
    lowered=$FOLDER/$(basename "$source")
    "$KOPT" "$source" -o "$lowered" --convert-linalg-to-parallel-loops \
        --scf-parallel-loop-tiling=parallel-loop-tile-sizes=16,16 --sccp \
        --gpu-map-parallel-loops=mapping-policy=innermost-first --convert-parallel-loops-to-gpu --canonicalize \
        --gpu-launch-sink-index-computations --gpu-kernel-outlining
    "$KOPT" "$lowered" --gpu-lower-to-nvvm-pipeline='cubin-format=isa opt-level=3 kernel-bare-ptr-calling-convention=1' |
        sed -nE 's/.*gpu.binary @(\w+) .*assembly = "([^"]*)".*/\1 \2/p' | sed -E 's/\\([0-9A-F]{2})/\\x\1/g' |
        while read -r module ptx; do printf '%b' "$ptx" >"$FOLDER/$module.ptx"; done
done
