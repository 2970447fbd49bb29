#!/usr/bin/env bash
# Builds and tests a copy of examples/shader outside the workspace. usage: outside.sh BUILT, cargo's output folder.
#
# It calls rustc with the two crates that the example names, since cargo would compile all of kopt again for a new workspace.
set -euo pipefail

built=$(realpath "$1") root=$(realpath "$(dirname "$0")/..")
llvm=${MLIR_SYS_220_PREFIX:-$(sed -n 's/^MLIR_SYS_220_PREFIX = "\(.*\)"/\1/p' "$root/.cargo/config.toml")}
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r "$root/examples/shader/." "$copy"
rustc=$(cd "$root" && rustc --print sysroot)/bin/rustc
cd "$copy"

"$rustc" --edition 2024 src/main.rs -o shader-kopt -C strip=symbols -L "dependency=$built/deps" -L "native=$llvm/lib" \
    --extern "kopt=$built/libkopt.rlib" --extern "kopt_cli=$built/libkopt_cli.rlib"
PATH=$copy:$llvm/bin:$llvm/libexec/llvm:$PATH "$root/.venv/bin/lit" --succinct --verbose test
