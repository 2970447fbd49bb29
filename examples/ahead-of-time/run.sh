#!/bin/sh
# Compiles ../saxpy.mlir for this machine's GPU, and launches it from a program that has no kopt in it.
# `kopt` and `ahead-of-time` must be on the PATH.
set -eu
source=$(dirname "$0")/../saxpy.mlir
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

kopt compile "$source" --emit cubin -o "$out/saxpy.cubin"
kopt compile "$source" --emit manifest -o "$out/saxpy.json"
ahead-of-time "$out/saxpy.cubin" "$out/saxpy.json"
