#!/usr/bin/env bash
# Installs whatever is missing to build and run kopt, and says what. With --tests, the test tools too.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly DEBIAN_MLIR=/usr/lib/llvm-22
readonly CUDA_VERSION=13.0.88
readonly OLDEST_CUDA_VERSION=12.9.86
readonly USER_CUDA=${XDG_DATA_HOME:-$HOME/.local/share}/kopt/cuda

main() {
    local tests=false mlir
    [[ ${1:-} == --tests ]] && tests=true
    command -v cargo >/dev/null || fail "kopt is built with Rust; install it from https://rustup.rs"
    mlir=$(find_mlir)
    install_packages "$mlir" "$tests"
    configure_cargo "$mlir"
    install_cuda
    if $tests; then
        install_python_tools
        install_oldest_cuda
    fi
}

# Prints the prefix of an installed MLIR 22, or else the one that Debian's packages will fill.
find_mlir() {
    local candidate
    if [[ -n ${MLIR_SYS_220_PREFIX:-} ]]; then
        [[ $MLIR_SYS_220_PREFIX == "$DEBIAN_MLIR" ]] || is_mlir "$MLIR_SYS_220_PREFIX" ||
            fail "MLIR_SYS_220_PREFIX is $MLIR_SYS_220_PREFIX, which holds no MLIR 22; correct or unset it"
        echo "$MLIR_SYS_220_PREFIX"
        return
    fi
    for candidate in "$(configured_mlir)" "$(llvm-config-22 --prefix 2>/dev/null)" \
        "$(llvm-config --prefix 2>/dev/null)" "${CONDA_PREFIX:-}"; do
        if [[ -n $candidate ]] && is_mlir "$candidate"; then
            echo "$candidate"
            return
        fi
    done
    echo "$DEBIAN_MLIR"
}

is_mlir() {
    [[ -f $1/include/mlir-c/IR.h && $("$1/bin/llvm-config" --version 2>/dev/null) == 22.* ]]
}

configured_mlir() {
    sed -n 's/^MLIR_SYS_220_PREFIX = "\(.*\)"$/\1/p' .cargo/config.toml 2>/dev/null || true
}

install_packages() {
    local mlir=$1 tests=$2 package wanted=() missing=() sudo=()
    command -v c++ >/dev/null || missing+=(g++)
    command -v xz >/dev/null || missing+=(xz-utils)
    ! $tests || command -v pkg-config >/dev/null || missing+=(pkgconf)
    python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
    # An MLIR from anywhere else is its owner's to complete.
    if [[ $mlir == "$DEBIAN_MLIR" ]]; then
        wanted=(libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools libclang-22-dev libpolly-22-dev
            libzstd-dev zlib1g-dev)
        if $tests; then wanted+=(clang-22); fi
    fi
    for package in "${wanted[@]}"; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    command -v apt-get >/dev/null ||
        fail "install your system's equivalents of ${missing[*]}, and set MLIR_SYS_220_PREFIX to MLIR 22's prefix"
    say "installing Debian packages: ${missing[*]}"
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq || say "some package lists are out of date; trying with them"
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" \
        >/dev/null || fail "could not install them; for an MLIR 22 from elsewhere, set MLIR_SYS_220_PREFIX"
}

# Without these, the bindings' build scripts take the first llvm-config on the PATH, often an older one.
configure_cargo() {
    local mlir=$1 config=.cargo/config.toml
    [[ $(configured_mlir) != "$mlir" ]] || return 0
    say "pointing $config at MLIR in $mlir"
    mkdir -p .cargo
    touch $config
    # The rest of the file may be the user's own.
    grep -qx '\[env\]' $config || echo '[env]' >>$config
    sed -i -E -e '/^(MLIR_SYS|TABLEGEN)_220_PREFIX/d' \
        -e "/^\[env\]$/a MLIR_SYS_220_PREFIX = \"$mlir\"\nTABLEGEN_220_PREFIX = \"$mlir\"" $config
}

install_cuda() {
    local root
    for root in "${KOPT_CUDA_HOME:-}" "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda "${CONDA_PREFIX:-}" \
        "$USER_CUDA/nvidia/cu13"; do
        if [[ -n $root ]] && has "$root/nvvm/lib64/libnvvm.so*" "$root/lib/libnvvm.so*" &&
            has "$root/lib*/libnvJitLink.so*"; then
            return
        fi
    done
    say "installing NVIDIA's compiler libraries $CUDA_VERSION in $USER_CUDA"
    # All four have one version; what they depend on serves only to compile host code.
    pip_install --no-deps --upgrade --target "$USER_CUDA" nvidia-{nvvm,nvjitlink,cuda-nvrtc,cuda-nvcc}==$CUDA_VERSION
}

install_oldest_cuda() {
    local root=target/cuda-12
    [[ ! -d $root/nvidia_nvjitlink_cu12-$OLDEST_CUDA_VERSION.dist-info ]] || return 0
    say "installing NVIDIA's compiler libraries $OLDEST_CUDA_VERSION in $root"
    pip_install --no-deps --upgrade --target $root nvidia-{cuda-nvcc,cuda-nvrtc,nvjitlink}-cu12==$OLDEST_CUDA_VERSION
}

install_python_tools() {
    local pins=scripts/requirements.txt
    cmp -s $pins .venv/requirements.txt && return
    say "installing in .venv: $(grep -v '^#' $pins | xargs)"
    pip_install --requirement $pins
    cp $pins .venv/requirements.txt
}

pip_install() {
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
}

# Whether a file matches one of the patterns.
has() {
    local pattern
    for pattern; do compgen -G "$pattern" >/dev/null && return; done
}

say() { echo "setup: $*" >&2; }

fail() {
    say "error: $*"
    exit 1
}

main "$@"
