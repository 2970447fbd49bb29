#!/usr/bin/env bash
# Takes one kernel down through every level, and runs it. usage: demo.sh KOPT
set -euo pipefail

readonly KOPT=$1 EXAMPLE=examples/saxpy.mlir EXCERPT=12

heading() { printf '\n== %s\n' "$*"; }

# Shows the lines of a level that start at the first match of a pattern.
level() {
    local stage=$1 title=$2 pattern=$3 text
    heading "$title: kopt compile $EXAMPLE --emit $stage"
    text=$("$KOPT" compile $EXAMPLE --emit "$stage")
    grep -v '^\s*$' <<<"$text" | sed -En "/$pattern/,\$p" | sed -n "1,${EXCERPT}p" | sed -E 's/^(.{107}).{4,}/\1.../'
    echo "    ... ($(wc -l <<<"$text") lines in all)"
}

heading "The kernel dialect: $EXAMPLE"
sed -n '/^kernel.func/,$p' $EXAMPLE

level gpu "The gpu dialect" 'gpu\.func'
level nvvm "The nvvm and llvm dialects" 'nvvm\.read'
level llvm "LLVM 22 IR" '^define'
level nvvm-ir "NVVM IR, for libNVVM" '^define'
level ptx "PTX" 'ctaid|tid\.x'

run=(run "$EXAMPLE" --device auto --grid 2 --block 4 --arg 2.5 --arg iota:6 --arg ones:6 --print 2)
heading "2.5 * [0, 1, 2, 3, 4, 5] + 1: kopt ${run[*]}"
"$KOPT" "${run[@]}"
