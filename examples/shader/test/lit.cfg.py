# Run with `lit test`, where `shader-kopt`, `FileCheck` and `not` are on the PATH.
# ruff: noqa: F821
import os

import lit.formats

config.name = "shader"
config.suffixes = [".mlir"]
config.test_format = lit.formats.ShTest()
config.environment = dict(os.environ, KOPT_CACHE="off")
