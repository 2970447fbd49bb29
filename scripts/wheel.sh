#!/usr/bin/env bash
# Builds the wheel for the oldest glibc that it can. The arguments go to `maturin build`.
#
# A wheel needs the glibc that its MLIR was built for, or near it. So it takes conda-forge's MLIR where it can, unless
# MLIR_SYS_220_PREFIX names another.
set -euo pipefail
cd "$(dirname "$0")/.."

conda_mlir=$(scripts/conda.sh prefix)
compatibility=()
if [[ ${MLIR_SYS_220_PREFIX:-$conda_mlir} == "$conda_mlir" ]] && scripts/conda.sh available; then
    scripts/conda.sh install
    mapfile -t variables < <(scripts/conda.sh variables)
    export "${variables[@]}" CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER="$(scripts/conda.sh linker)"
    # In one folder, builds with two MLIRs would keep replacing each other.
    grep -qF "\"$conda_mlir\"" .cargo/config.toml || export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-target}/conda
    compatibility=(--compatibility manylinux_2_28)
else
    echo "wheel: building with the system's MLIR; with conda-forge's, the wheel would need only glibc 2.28" >&2
fi
PATH=$PWD/.venv/bin:$PATH exec maturin build --quiet "${compatibility[@]}" "$@"
