#!/usr/bin/env bash
# Packs the bundle. usage: pack.sh BUILT ARCHIVE [FILE...], where BUILT is cargo's output folder, and each FILE is carried along.
set -euo pipefail

readonly BUILT=$1 ARCHIVE=$2 LIMIT_MIB=60
shift 2

staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
mkdir -p "$staging/kopt/bin" "$(dirname "$ARCHIVE")"
strip -o "$staging/kopt/bin/kopt" "$BUILT/kopt-bundle"
strip -o "$staging/kopt/bin/ahead-of-time" "$BUILT/ahead-of-time"
ln -s kopt "$staging/kopt/bin/kopt-tests"
ln -s kopt "$staging/kopt/bin/kopt-bench"
bench/linalg/lower.sh "$BUILT/kopt" "$staging/kopt/bin/linalg"
cat bench/peers/outside/*.cu >"$staging/twins.cu"
"$BUILT/kopt" compile "$staging/twins.cu" --arch sm_90 --emit llvm -o "$staging/kopt/bin/twins.ll"
cp -r bundle/run bundle/debuggers.sh bundle/two_gpus.c examples LICENSE "$@" "$staging/kopt"
mkdir "$staging/kopt/python"
copy_python() { tar -C bindings/python --exclude=__pycache__ --exclude='*.so' -c "$1" | tar -C "$staging/kopt/python" -x; }
copy_python tests
# A wheel that is carried takes the package's place, since there is no room for LLVM three times.
if ! compgen -G "$staging/kopt/kopt-*.whl" >/dev/null; then
    copy_python kopt
    copy_python pytest_kopt
    strip -o "$staging/kopt/python/kopt/_native.abi3.so" "$BUILT/lib_native.so"
fi

tar -C "$staging" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -c kopt | xz -T0 -1 >"$staging/packed"
bytes=$(wc -c <"$staging/packed")
if ((bytes >= LIMIT_MIB << 20)); then
    rm -f "$ARCHIVE"
    echo "error: the bundle must be under $LIMIT_MIB MiB, but takes $((bytes >> 20)) MiB" >&2
    exit 1
fi
mv "$staging/packed" "$ARCHIVE"
echo "$ARCHIVE: $((bytes >> 20)) MiB. On the GPU machine: tar -xf $(basename "$ARCHIVE") && kopt/run"
