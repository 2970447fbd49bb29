# make build       target/release/kopt
# make wheel       the Python package, in dist/; where conda or micromamba is installed, for glibc 2.28
# make demo        takes an example through every level, and runs it
# make c           dist/c: libkopt, its header and its pkg-config file; `make install PREFIX=...` puts them there
# make c-header    brings the header up to date with the sources
# make test        every check: lint, test-cargo, test-lit, test-outside and test-wheel, each a target too
# make test-python the Python tests on the checkout, which is quicker than test-wheel; PYTEST='ARG...' goes to pytest
# make test-releases  the frontend's tests on each of RELEASES of Python, which micromamba installs
# make bench       the benchmarks; SUITES='compile readers kernels outside ragged spellings products linalg small launch bundle host simulator' chooses
# make gpu-bundle  dist/kopt-gpu.tar.xz: the tests and benchmarks, for a machine with a GPU and no Rust;
#                  CARRY='FILE...' adds files to it; if one is the wheel, the Python tests run on that
#
# Each first installs what is missing. The tests use cargo's dev profile, and the rest PROFILE.

CARGO ?= cargo
PROFILE ?= release
CARGO_TARGET_DIR ?= target
PREFIX ?= /usr/local
RELEASES ?= 3.11 3.12 3.13 3.14 3.15

OUT := $(CARGO_TARGET_DIR)/$(PROFILE:dev=debug)
VENV := .venv/bin
FRESH := $(abspath $(CARGO_TARGET_DIR))/fresh
MATURIN := PATH="$(abspath $(VENV)):$$PATH" maturin build --quiet
PEERS := $(abspath $(CARGO_TARGET_DIR))/peers
CBINDGEN := $(CARGO_TARGET_DIR)/tools/bin/cbindgen
HEADER := $(CBINDGEN) --quiet --config bindings/c/cbindgen.toml bindings/c/src/lib.rs

# The package then imports from the checkout, with bindings/python on PYTHONPATH.
link-extension = ln -sf $(abspath $(1))/lib_native.so bindings/python/kopt/_native.abi3.so

.PHONY: build wheel demo c install c-header test lint test-cargo test-lit test-outside extension test-python test-releases test-wheel bench gpu-bundle setup setup-tests
.NOTPARALLEL:

build: setup
	$(CARGO) build --profile $(PROFILE) --bin kopt

wheel: setup-tests
	scripts/wheel.sh --profile $(PROFILE) --out dist

demo: build
	@scripts/demo.sh $(OUT)/kopt

c: PREFIX = dist/c
c install: setup
	$(CARGO) build --profile $(PROFILE) --package kopt-c
	bindings/c/install.sh $(OUT)/libkopt_c.so "$(DESTDIR)$(PREFIX)"

c-header: $(CBINDGEN)
	$(HEADER) --output bindings/c/include/kopt.h

$(CBINDGEN):
	$(CARGO) install --quiet --locked --debug --root $(@D)/.. cbindgen@0.28.0

test: lint test-cargo test-lit test-outside test-wheel

lint: setup-tests $(CBINDGEN)
	$(HEADER) | diff bindings/c/include/kopt.h - || { echo 'kopt.h is stale; run `make c-header`'; false; }
	$(CARGO) fmt --all --check
	$(VENV)/ruff format --check --quiet
	$(VENV)/ruff check --quiet
	$(VENV)/mypy
	$(CARGO) clippy --workspace --all-targets -- --deny warnings

test-cargo: setup-tests
	$(CARGO) test --workspace --quiet -- --format terse

test-lit: setup-tests
	$(CARGO) build --bin kopt
	$(VENV)/lit --succinct --verbose --show-unsupported --param kopt=$(CARGO_TARGET_DIR)/debug/kopt lit

test-outside: extension
	scripts/outside.sh $(CARGO_TARGET_DIR)/debug

extension: setup-tests
	$(CARGO) build --workspace --lib
	$(call link-extension,$(CARGO_TARGET_DIR)/debug)

test-python: extension
	PYTHONPATH=$(CURDIR)/bindings/python $(VENV)/python -m pytest $(PYTEST)

test-releases: extension
	for release in $(RELEASES); do \
		home=$(abspath $(CARGO_TARGET_DIR))/pythons/$$release; \
		[ -d $$home ] || micromamba create -qy -p $$home -c conda-forge python=$$release pip || exit; \
		$$home/bin/pip install --quiet cloudpickle numpy pytest && \
		PYTHONPATH=$(CURDIR)/bindings/python $$home/bin/python -m pytest $(or $(PYTEST),bindings/python/tests/frontend) || exit; \
	done

test-wheel: setup-tests
	$(VENV)/python -m venv --clear $(FRESH)
	$(MATURIN) --profile dev --out $(FRESH)
	$(FRESH)/bin/pip install --quiet --disable-pip-version-check --constraint scripts/requirements.txt \
		"$$(echo $(FRESH)/*.whl)[cuda13]" distributed ipython llvmlite ml_dtypes mypy pytest
	env -u CUDA_HOME -u CUDA_PATH -u KOPT_CUDA_HOME $(FRESH)/bin/kopt doctor | grep $(FRESH)
	$(FRESH)/bin/pytest $(PYTEST)
	$(CARGO) build --quiet --bin kopt-bench
	PATH="$(FRESH)/bin:$$PATH" $(CARGO_TARGET_DIR)/debug/kopt-bench results

bench: setup $(PEERS)/requirements.txt
	$(CARGO) build --profile $(PROFILE) --workspace --lib --bin kopt-bench --bin kopt
	bench/linalg/lower.sh $(OUT)/kopt $(OUT)/linalg
	$(call link-extension,$(OUT))
	PYTHONPATH=$(CURDIR)/bindings/python PATH="$(PEERS)/bin:$$PATH" $(OUT)/kopt-bench $(SUITES)

$(PEERS)/requirements.txt: bench/peers/requirements.txt | setup-tests
	$(VENV)/python -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	cp $< $@

gpu-bundle: setup-tests
	$(CARGO) build --profile $(PROFILE) --workspace --lib --bin kopt-bundle --bin ahead-of-time --bin kopt
	@bundle/pack.sh $(OUT) dist/kopt-gpu.tar.xz $(CARRY)

setup:
	@scripts/setup.sh

setup-tests:
	@scripts/setup.sh --tests
