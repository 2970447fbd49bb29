#!/usr/bin/env bash
# Tries compute-sanitizer, ncu and cuda-gdb on `kopt run`, with a kernel whose locations point into a Python file.
# Fails if a tool runs and shows the wrong thing. A tool that is absent or lacks permission is skipped.
set -u
PATH=$PATH:/usr/local/cuda/bin
export KOPT_CACHE=off

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work" || exit

cat >frontend.py <<'END'
def put(x, i, value):
    x[i] = value

def fill(scale, shift, x):
    i = thread_id() + shift
    value = scale * scale
    put(x, i, value)
END
cat >fill.mlir <<'END'
kernel.func @fill(%0: f32 loc("scale"), %1: index loc("shift"), %2: memref<?xf32> loc("x")) {
  %3 = kernel.thread_id x loc("frontend.py":5:9)
  %4 = arith.addi %3, %1 : index loc("i"("frontend.py":5:5))
  %5 = arith.mulf %0, %0 : f32 loc("value"("frontend.py":6:5))
  memref.store %5, %2[%4] : memref<?xf32> loc(callsite("put"("frontend.py":2:5) at "frontend.py":7:5))
  kernel.return loc("frontend.py":7:5)
} loc("frontend.py":4:1)
END
sed -i "s|\"frontend.py\"|\"$work/frontend.py\"|g" fill.mlir

passed=0 failed=0 skipped=0
launch=("$(command -v kopt)" run fill.mlir --device gpu --grid 1 --block 4 --arg 2.5)
inside=(--arg 3 --arg zeros:8)
outside=(--arg 1000 --arg zeros:8)
refusal='ERR_NVGPUCTRPERM|[Pp]ermission denied|Operation not permitted|[Dd]evice not supported|not supported on this'

skip() {
    echo "SKIP $1: $2"
    skipped=$((skipped + 1))
}

# try NAME COMMAND...: runs the command into the file `log`, and shows it. False if the tool is absent.
try() {
    name=$1
    shift
    echo
    echo "== $name"
    if ! command -v "$1" >/dev/null; then
        skip "$name" "$1 is neither on the PATH nor in /usr/local/cuda/bin"
        return 1
    fi
    echo "\$ $*"
    timeout -k 5 60 "$@" </dev/null >log 2>&1
    status=$?
    grep -vE 'Host Frame|^\[(New )?Thread|^[= ]*$' log | cut -c1-220 | head -n 45
    echo "(status $status$([ $status = 124 ] && echo ', out of time'))"
}

# expect PATTERN...: judges the last log, in which each pattern must match a line.
expect() {
    local pattern missing=
    for pattern; do
        grep -qE -- "$pattern" log || missing+=" /$pattern/"
    done
    if [ -z "$missing" ]; then
        echo "PASS $name"
        passed=$((passed + 1))
    elif reason=$(grep -m1 -E "$refusal" log); then
        skip "$name" "$reason"
    else
        echo "FAIL $name: no line matches$missing"
        failed=$((failed + 1))
    fi
}

nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
kopt doctor | grep -E '^(toolkit|driver)'
for tool in compute-sanitizer ncu cuda-gdb; do
    command -v $tool && timeout 60 $tool --version 2>&1 | grep -m1 -iE 'version|release|[0-9]+\.[0-9]'
done

for flag in --line-info -g; do
    try "kopt run $flag" "${launch[@]}" "${inside[@]}" $flag --print 2 && expect '6\.25'
done
if ((failed)); then
    echo "the kernel does not run on a GPU, so no tool is tried"
    exit 1
fi

for flag in --line-info -g; do
    try "compute-sanitizer $flag" compute-sanitizer --print-limit 1 --show-backtrace device \
        "${launch[@]}" "${outside[@]}" $flag &&
        expect 'Invalid __global__ write of size 4' 'frontend\.py:2' 'frontend\.py:7'
done

try ncu ncu --section SourceCounters --import-source yes --page source --print-source cuda,sass --csv \
    "${launch[@]}" "${inside[@]}" --line-info &&
    expect 'frontend\.py' 'x\[i\] = value' 'STG'

try cuda-gdb cuda-gdb -nx -q -batch -ex 'set breakpoint pending on' -ex 'break frontend.py:6' -ex run \
    -ex 'info args' -ex 'print i' -ex 'print x[0]' -ex next -ex 'print value' -ex backtrace -ex delete -ex continue \
    --args "${launch[@]}" "${inside[@]}" -g --print 2 &&
    expect 'fill.*frontend\.py:6' '^scale = 2\.5' '^shift = 3' '^x_size0 = 8' '^[$]1 = 3'

echo
echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0))
