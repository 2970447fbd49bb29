# make build       target/release/kopt
# make demo        takes an example through every level, and runs it
# make test        every check: lint, cargo's tests and lit (also `make lint`, `make test-cargo`, `make test-lit`)
# make bench       the benchmarks; SUITES='compile kernels simulator' chooses among them
# make gpu-bundle  dist/kopt-gpu.tar.xz: the tests and benchmarks, for a machine with a GPU and no Rust;
#                  CARRY='FILE...' adds files to it
#
# Each first installs what is missing. The tests use cargo's dev profile, and the rest PROFILE.

CARGO ?= cargo
PROFILE ?= release
CARGO_TARGET_DIR ?= target

OUT := $(CARGO_TARGET_DIR)/$(PROFILE:dev=debug)
VENV := .venv/bin
PEERS := $(abspath $(CARGO_TARGET_DIR))/peers

.PHONY: extension test-python build demo test lint test-cargo test-lit bench gpu-bundle setup setup-tests
.NOTPARALLEL:

build: setup
	$(CARGO) build --profile $(PROFILE) --bin kopt

demo: build
	@scripts/demo.sh $(OUT)/kopt

test: lint test-cargo test-lit test-python

lint: setup-tests
	$(CARGO) fmt --all --check
	$(VENV)/ruff format --check --quiet
	$(VENV)/ruff check --quiet
	$(VENV)/mypy
	$(CARGO) clippy --workspace --all-targets -- --deny warnings

test-cargo: setup-tests
	$(CARGO) test --workspace --quiet

test-lit: setup-tests
	$(CARGO) build --bin kopt
	$(VENV)/lit --succinct --verbose --show-unsupported --param kopt=$(CARGO_TARGET_DIR)/debug/kopt lit

# The package then imports from the checkout, with bindings/python on PYTHONPATH.
extension: setup-tests
	$(CARGO) build --workspace --lib
	ln -sf $(abspath $(CARGO_TARGET_DIR))/debug/lib_native.so bindings/python/kopt/_native.abi3.so

test-python: extension
	PYTHONPATH=$(CURDIR)/bindings/python $(VENV)/python -m pytest $(PYTEST)

bench: setup $(PEERS)/requirements.txt
	$(CARGO) build --profile $(PROFILE) --bin kopt-bench
	PATH="$(PEERS)/bin:$$PATH" $(OUT)/kopt-bench $(SUITES)

$(PEERS)/requirements.txt: bench/peers/requirements.txt
	python3 -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	cp $< $@

gpu-bundle: setup
	$(CARGO) build --profile $(PROFILE) --bin kopt-bundle
	@bundle/pack.sh $(OUT)/kopt-bundle dist/kopt-gpu.tar.xz $(CARRY)

setup:
	@scripts/setup.sh

setup-tests:
	@scripts/setup.sh --tests
