#!/usr/bin/env bash
# Installs whatever is missing to build and run kopt, and says what. With --tests, the test tools too.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly CONFIG=.cargo/config.toml
readonly DEBIAN_MLIR=/usr/lib/llvm-22
CONDA_MLIR=$(scripts/conda.sh prefix)
readonly CONDA_MLIR
# What these depend on serves only to compile host code. The runtime's package and the last two have the headers.
readonly CUDA_13=(nvidia-{nvvm,nvjitlink,cuda-nvrtc,cuda-nvcc}==13.0.88 nvidia-cuda-runtime==13.0.96
    nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85)
readonly CUDA_12=(nvidia-{nvjitlink,cuda-nvrtc,cuda-nvcc}-cu12==12.8.93 nvidia-cuda-{runtime,cccl}-cu12==12.8.90)
readonly USER_CUDA=${XDG_DATA_HOME:-$HOME/.local/share}/kopt/cuda

main() {
    local tests=false mlir
    [[ ${1:-} == --tests ]] && tests=true
    command -v cargo >/dev/null || fail "kopt is built with Rust; install it from https://rustup.rs"
    mlir=$(find_mlir)
    if [[ $mlir == "$CONDA_MLIR" ]]; then scripts/conda.sh install; fi
    install_packages "$mlir" "$tests"
    configure_cargo "$mlir"
    install_cuda
    if $tests; then
        install_python_tools
        install_wheels target/cuda-12 "${CUDA_12[@]}"
    fi
}

# Prints the prefix of an installed MLIR 22, or else the one that Debian's or conda-forge's packages will fill.
find_mlir() {
    local candidate
    if [[ -n ${MLIR_SYS_220_PREFIX:-} ]]; then
        [[ $MLIR_SYS_220_PREFIX == @("$DEBIAN_MLIR"|"$CONDA_MLIR") ]] || is_mlir "$MLIR_SYS_220_PREFIX" ||
            fail "MLIR_SYS_220_PREFIX is $MLIR_SYS_220_PREFIX, which holds no MLIR 22; correct or unset it"
        echo "$MLIR_SYS_220_PREFIX"
        return
    fi
    for candidate in "$(configured_mlir)" "$(llvm-config-22 --prefix 2>/dev/null)" \
        "$(llvm-config --prefix 2>/dev/null)"; do
        # A conda environment's MLIR links only with conda-forge's compiler, which comes with kopt's own environment.
        [[ $candidate == "$CONDA_MLIR" || ! -d $candidate/conda-meta ]] || continue
        if [[ -n $candidate ]] && is_mlir "$candidate"; then
            echo "$candidate"
            return
        fi
    done
    if apt_has_mlir; then
        echo "$DEBIAN_MLIR"
    elif scripts/conda.sh available; then
        echo "$CONDA_MLIR"
    else
        fail "found no MLIR 22 to install; install micromamba or conda, or set MLIR_SYS_220_PREFIX to MLIR 22's prefix"
    fi
}

# A new system has no package lists yet.
apt_has_mlir() {
    command -v apt-get >/dev/null || return
    apt-cache show libmlir-22-dev &>/dev/null && return
    as_root apt-get update -qq >&2 || true
    apt-cache show libmlir-22-dev &>/dev/null
}

is_mlir() {
    [[ -f $1/include/mlir-c/IR.h && $("$1/bin/llvm-config" --version 2>/dev/null) == 22.* ]]
}

configured_mlir() {
    sed -n 's/^MLIR_SYS_220_PREFIX = "\(.*\)"$/\1/p' $CONFIG 2>/dev/null || true
}

install_packages() {
    local mlir=$1 tests=$2 package wanted=() missing=()
    # conda-forge's MLIR comes with a compiler and a Python. The tests of the C library use the system's compiler.
    if $tests || [[ $mlir != "$CONDA_MLIR" ]]; then
        command -v c++ >/dev/null || missing+=(g++)
        command -v xz >/dev/null || missing+=(xz-utils)
    fi
    ! $tests || command -v pkg-config >/dev/null || missing+=(pkgconf)
    [[ $mlir == "$CONDA_MLIR" ]] || python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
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

    command -v apt-get >/dev/null || fail "install your system's equivalents of ${missing[*]}"
    say "installing Debian packages: ${missing[*]}"
    as_root apt-get update -qq || say "some package lists are out of date; trying with them"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" \
        >/dev/null || fail "could not install them; for an MLIR 22 from elsewhere, set MLIR_SYS_220_PREFIX"
}

# Without these, the bindings' build scripts take the first llvm-config on the PATH, often an older one.
configure_cargo() {
    local mlir=$1 variable
    [[ $(configured_mlir) != "$mlir" ]] || return 0
    say "pointing $CONFIG at MLIR in $mlir"
    mkdir -p .cargo
    touch $CONFIG
    # The rest of the file may be the user's own.
    sed -i -E -e '/^(MLIR_SYS|TABLEGEN)_220_PREFIX/d' -e '\|/kopt/mlir-[0-9.]+/|d' $CONFIG
    if [[ $mlir == "$CONDA_MLIR" ]]; then
        while read -r variable; do configure env "$variable"; done < <(scripts/conda.sh variables)
        configure target.x86_64-unknown-linux-gnu "linker=$(scripts/conda.sh linker)"
    else
        configure env "MLIR_SYS_220_PREFIX=$mlir"
        configure env "TABLEGEN_220_PREFIX=$mlir"
    fi
}

# usage: configure TABLE KEY=VALUE
configure() {
    local table=$1 key=${2%%=*} value=${2#*=}
    grep -qxF "[$table]" $CONFIG || echo "[$table]" >>$CONFIG
    sed -i -e "/^\[$table\]$/,/^\[/{/^$key *=/d}" $CONFIG
    sed -i -e "/^\[$table\]$/a $key = \"$value\"" $CONFIG
}

install_cuda() {
    local root major=13 packages=("${CUDA_13[@]}")
    if nvidia-smi 2>/dev/null | grep 'CUDA Version: 12\.' >/dev/null; then major=12 packages=("${CUDA_12[@]}"); fi
    for root in "${KOPT_CUDA_HOME:-}" "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda "${CONDA_PREFIX:-}"; do
        if [[ -n $root ]] && is_usable_cuda "$root" $major; then return; fi
    done
    if is_usable_cuda "$USER_CUDA" $major && has "$USER_CUDA/nvidia/*/include/nv/target"; then return; fi
    install_wheels "$USER_CUDA" "${packages[@]}"
}

# Whether kopt takes the toolkit, under a driver for that major release. nvJitLink's symbols name its releases.
is_usable_cuda() {
    local root=$1 releases=12_8
    (($2 == 12)) || releases+='|13_0'
    has "$root/nvvm/lib64/libnvvm.so*" "$root/lib/libnvvm.so*" "$root/nvidia/*/lib/libnvvm.so*" \
        "$root/nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so*" &&
        grep -qsE "__nvJitLinkCreate_($releases)" "$root"/{lib*,nvidia/*/lib}/libnvJitLink.so*
}

# usage: install_wheels FOLDER PACKAGE...
install_wheels() {
    local folder=$1 wanted=${*:2}
    [[ $(cat "$folder/packages.txt" 2>/dev/null) != "$wanted" ]] || return 0
    say "installing NVIDIA's compiler libraries in $folder: $wanted"
    pip_install --no-deps --upgrade --target "$folder" "${@:2}"
    echo "$wanted" >"$folder/packages.txt"
}

install_python_tools() {
    local pins=scripts/requirements.txt
    cmp -s $pins .venv/requirements.txt && return
    say "installing in .venv: $(grep -v '^#' $pins | xargs)"
    pip_install --requirement $pins
    cp $pins .venv/requirements.txt
}

pip_install() {
    local python=python3
    [[ $(configured_mlir) != "$CONDA_MLIR" ]] || python=$CONDA_MLIR/bin/python3
    [[ -x .venv/bin/pip ]] || "$python" -m venv .venv
    .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
}

# Whether a file matches one of the patterns.
has() {
    local pattern
    for pattern; do compgen -G "$pattern" >/dev/null && return; done
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

say() { echo "setup: $*" >&2; }

fail() {
    say "error: $*"
    exit 1
}

main "$@"
