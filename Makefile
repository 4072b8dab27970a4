CARGO ?= cargo
# Tests that need more than Rust, and so are not part of `cargo test`.
OTHER_TESTS = --test cluster --test public-logs
FABRICBENCH_TEST_TOOLS ?= /var/tmp/fabricbench-test-tools
PYTHON_TOOLS = $(FABRICBENCH_TEST_TOOLS)/python/bin

.PHONY: demo test lint test-kernels test-cluster test-release test-public-logs error-rates bench bench-gpu fuzz generated dockerfiles install

demo:
	$(CARGO) build --release --locked
	$(CARGO) run --quiet --release --locked -- demo

test:
	$(CARGO) test --locked

# Needs shellcheck, ruff, mypy and MPI's headers: `tests/cluster/scripts/install.sh lint` installs them.
lint:
	$(CARGO) fmt --check
	rustfmt --check --edition 2024 fuzz/fuzz_targets/*.rs
	$(CARGO) clippy --locked --all-targets $(OTHER_TESTS) -- -D warnings
	$(CARGO) clippy --locked --all-targets $(OTHER_TESTS) --all-features -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings
	shellcheck .ci/run $$(find src templates tests benches -name '*.sh')
	$(PYTHON_TOOLS)/ruff check --no-cache benches
	$(PYTHON_TOOLS)/ruff format --no-cache --check --line-length 120 benches
	$(PYTHON_TOOLS)/mypy --strict --ignore-missing-imports --cache-dir /dev/null benches/gpu/baselines.py

# Compiles every kernel, and compares our bindings with NVIDIA's headers. It needs no GPU.
test-kernels:
	FABRICBENCH_TEST_TOOLS='$(FABRICBENCH_TEST_TOOLS)' tests/cluster/scripts/install.sh kernels
	FABRICBENCH_TEST_TOOLS='$(FABRICBENCH_TEST_TOOLS)' $(CARGO) test --locked --no-default-features --features cuda \
		--bin fabricbench-workload -- gpu:: kernels::

# As root on Debian 12, with Docker running. It installs the rest.
test-cluster:
	tests/cluster/scripts/install.sh cluster
	tests/cluster/scripts/base-image.sh
	$(CARGO) test --locked --features mpi --test cluster

# Needs what test-cluster needs.
test-release:
	tests/cluster/scripts/install.sh cluster
	tests/cluster/scripts/base-image.sh
	tests/release/check.sh

# PUBLIC_LOGS is a folder of logs that other people published; see docs/development.md.
test-public-logs:
	PUBLIC_LOGS='$(abspath $(PUBLIC_LOGS))' $(CARGO) test --locked --test public-logs

# The figures of docs/verdicts.md.
error-rates:
	DRAWS=$${DRAWS:-2000} $(CARGO) test --locked --lib calibration -- --nocapture --test-threads 1

# Needs what test-cluster needs.
bench:
	tests/cluster/scripts/install.sh cluster
	$(CARGO) build --release --locked
	benches/run.sh

# On a host with a GPU; docs/workloads.md says what it needs.
bench-gpu:
	$(CARGO) build --release --locked --no-default-features --features mpi,cuda --bin fabricbench-workload
	benches/gpu/run.sh

# Needs cargo-fuzz.
FUZZ_SECONDS ?= 600
fuzz:
	mkdir -p fuzz/corpus/parse
	RUSTC_BOOTSTRAP=1 $(CARGO) fuzz run --sanitizer none parse fuzz/corpus/parse samples -- \
		-max_total_time=$(FUZZ_SECONDS) -max_len=16384 -timeout=10

# Rewrites dockerfiles/, docs/commands.md and the golden job scripts.
generated dockerfiles:
	SNAPSHOTS=overwrite $(CARGO) test --locked --test cli _current

install:
	$(CARGO) install --locked --path .
