#!/usr/bin/env bash
# MLIR 22 from conda-forge, with a compiler that builds for glibc 2.28. The result runs without the environment.
#
#   conda.sh available   whether it is installed, or can be
#   conda.sh prefix      prints where it goes
#   conda.sh install     installs it, unless that is done
#   conda.sh variables   prints NAME=VALUE for each variable that a build with it needs
#   conda.sh linker      prints the linker for that build
set -euo pipefail

readonly VERSION=22.1.0
readonly PREFIX=${XDG_DATA_HOME:-$HOME/.local/share}/kopt/mlir-$VERSION
readonly TOOLS=$PREFIX/bin/x86_64-conda-linux-gnu
# This is written last, and so marks a complete installation.
readonly LINKER=$PREFIX/bin/kopt-link
readonly CHANNEL=(--override-channels --channel conda-forge)
readonly PACKAGES=("llvmdev=$VERSION" "clang=$VERSION" libclang13=22 gxx_linux-64=14 sysroot_linux-64=2.28
    libxml2-devel zlib zstd-static python=3.12)

manager() {
    type -P micromamba || type -P "${MAMBA_EXE:-mamba}" || type -P "${CONDA_EXE:-conda}"
}

install() {
    local conda mlir
    [[ ! -x $LINKER ]] || return 0
    conda=$(manager)
    echo "setup: installing MLIR $VERSION and its compilers from conda-forge in $PREFIX" >&2
    rm -rf "$PREFIX"
    "$conda" create --quiet --yes --prefix "$PREFIX" "${CHANNEL[@]}" "${PACKAGES[@]}" >&2
    # A package that is named by its address comes alone. kopt links MLIR statically, and has no use for libMLIR.so.
    mlir=$("$conda" search --json "${CHANNEL[@]}" "mlir=$VERSION" | grep -oE '[^"]+://[^"]+/mlir-[^"]+' | tail -n 1)
    "$conda" install --quiet --yes --prefix "$PREFIX" "$mlir" >&2
    write_linker
}

write_linker() {
    local archives=$PREFIX/lib/static
    # These come before the shared libraries, which a system may lack or have in an older release.
    mkdir -p "$archives"
    ln -s "$("$TOOLS-g++" -print-file-name=libstdc++.a)" "$PREFIX/lib/libzstd.a" "$archives"
    # The compiler would write the environment's path into every binary.
    sed -i 's/%{!static:-rpath [^}]*}//' "$("$TOOLS-gcc" -print-file-name=specs)"
    # Without a build id, kopt caches nothing.
    printf '#!/usr/bin/env bash\nexec %q -L%q -Wl,--build-id "$@"\n' "$TOOLS-gcc" "$archives" >"$LINKER"
    chmod +x "$LINKER"
}

variables() {
    cat <<END
MLIR_SYS_220_PREFIX=$PREFIX
TABLEGEN_220_PREFIX=$PREFIX
LIBCLANG_PATH=$PREFIX/lib
CLANG_PATH=$PREFIX/bin/clang
KOPT_CLANG=$PREFIX/bin/clang
CC_x86_64_unknown_linux_gnu=$TOOLS-gcc
CXX_x86_64_unknown_linux_gnu=$TOOLS-g++
AR_x86_64_unknown_linux_gnu=$TOOLS-ar
PYO3_PYTHON=$PREFIX/bin/python3
END
}

case ${1:-} in
    available) [[ -x $LINKER ]] || manager >/dev/null ;;
    prefix) echo "$PREFIX" ;;
    install) install ;;
    variables) variables ;;
    linker) echo "$LINKER" ;;
    *) echo "usage: conda.sh available|prefix|install|variables|linker" >&2 && exit 2 ;;
esac
