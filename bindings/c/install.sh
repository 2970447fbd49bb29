#!/usr/bin/env bash
# Installs libkopt, its header and its pkg-config file. usage: install.sh LIBRARY PREFIX
set -euo pipefail

readonly LIBRARY=$1 PREFIX=$2 SONAME=libkopt.so.0
here=$(dirname "$0")
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$here/../../Cargo.toml")

mkdir -p "$PREFIX/include" "$PREFIX/lib/pkgconfig"
install -m 644 "$here/include/kopt.h" "$PREFIX/include"
install --strip "$LIBRARY" "$PREFIX/lib/$SONAME"
ln -sf $SONAME "$PREFIX/lib/libkopt.so"

# The paths are relative to this file, so the folder may be moved.
cat >"$PREFIX/lib/pkgconfig/kopt.pc" <<END
prefix=\${pcfiledir}/../..
includedir=\${prefix}/include
libdir=\${prefix}/lib

Name: kopt
Description: A GPU kernel compiler on MLIR
Version: $version
Cflags: -I\${includedir}
Libs: -L\${libdir} -lkopt
END
