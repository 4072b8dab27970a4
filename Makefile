CARGO ?= cargo
# Tests that need more than Rust, and so are not part of `cargo test`.
OTHER_TESTS = --test cluster --test public-logs
FABRICBENCH_TEST_TOOLS ?= /var/tmp/fabricbench-test-tools
export FABRICBENCH_TEST_TOOLS
PYTHON_TOOLS = $(FABRICBENCH_TEST_TOOLS)/python/bin
# These install what a target needs, as root on Debian 12.
INSTALL = tests/cluster/scripts/install.sh
BASE_IMAGE = tests/cluster/scripts/base-image.sh
# Most of these tests wait for Slurm or Docker, so more of them run at once than there are cores.
CLUSTER_TESTS = $(CARGO) test --locked --test cluster -- --test-threads 4

.PHONY: demo test lint test-kernels test-page test-slurm test-images test-cluster test-release test-public-logs soak error-rates bench bench-gpu fuzz generated dockerfiles guides install dist

# Optimising would take most of a first build's time, and the demo doesn't need it. Nor does it need
# what would speed up a second build. `make test` reuses the compiled dependencies.
demo: export CARGO_INCREMENTAL = 0
demo:
	$(CARGO) build --locked
	$(CARGO) run --quiet --locked -- demo

test:
	$(CARGO) test --locked

# `cargo fmt` doesn't see the modules that a macro declares, which are the benchmark families.
lint:
	$(INSTALL) lint
	$(CARGO) fmt --check
	rustfmt --check --edition 2024 src/suites/*/mod.rs fuzz/fuzz_targets/*.rs
	$(CARGO) clippy --locked --all-targets $(OTHER_TESTS) -- -D warnings
	$(CARGO) clippy --locked --all-targets --no-default-features --features mpi,cuda -- -D warnings
	shellcheck .ci/run $$(find src templates tests benches packaging -name '*.sh')
	$(PYTHON_TOOLS)/ruff check --no-cache benches
	$(PYTHON_TOOLS)/ruff format --no-cache --check --line-length 120 benches
	$(PYTHON_TOOLS)/mypy --strict --ignore-missing-imports --cache-dir /dev/null benches/gpu

# Compiles every kernel, and compares our bindings with NVIDIA's headers. It needs no GPU.
test-kernels:
	$(INSTALL) kernels
	$(CARGO) test --locked --no-default-features --features cuda --bin fabricbench-workload -- gpu:: kernels::

test-page:
	$(INSTALL) page
	$(CLUSTER_TESTS) page::

test-slurm:
	$(INSTALL) slurm
	$(CLUSTER_TESTS) slurm:: faults:: trouble:: applications:: experts:: nodes:: wire:: allocation:: budget:: dashboard::

test-images:
	$(INSTALL) images
	$(BASE_IMAGE)
	$(CLUSTER_TESTS) images:: squash:: sources:: rehearsal:: older_profiles:: engines:: registry::

# The three above, and the tests that need several of their parts. Of the EFA profiles, it rehearses the newest.
test-cluster:
	$(INSTALL) cluster
	$(BASE_IMAGE)
	$(CLUSTER_TESTS) --skip older_profiles::

test-release:
	$(INSTALL) base-image
	$(BASE_IMAGE)
	tests/release/check.sh

# PUBLIC_LOGS is a folder of logs that other people published; see docs/development/testing.md.
test-public-logs:
	PUBLIC_LOGS='$(abspath $(PUBLIC_LOGS))' $(CARGO) test --locked --test public-logs

# 200 steps on real Slurm under random faults. It takes about ten minutes.
SEED ?= 1
soak:
	$(INSTALL) slurm
	$(CARGO) build --locked
	tests/soak/run.sh target/debug/fabricbench $(SEED)

# The figures of docs/concepts/verdicts.md, histories.md and node-checks.md.
error-rates:
	DRAWS=$${DRAWS:-2000} $(CARGO) test --release --locked --lib calibration -- --nocapture --test-threads 1

# Needs what test-cluster needs.
bench:
	$(INSTALL) cluster
	$(CARGO) build --release --locked
	benches/run.sh

# On a host with a GPU; docs/reference/workloads.md says what it needs.
bench-gpu:
	$(CARGO) build --release --locked --no-default-features --features mpi,cuda --bin fabricbench-workload
	benches/gpu/run.sh

# Needs cargo-fuzz.
FUZZ_SECONDS ?= 600
fuzz:
	mkdir -p fuzz/corpus/parse
	RUSTC_BOOTSTRAP=1 $(CARGO) fuzz run --sanitizer none parse fuzz/corpus/parse samples -- \
		-max_total_time=$(FUZZ_SECONDS) -max_len=16384 -timeout=10

# Rewrites dockerfiles/, the golden job scripts, the transcripts, and the output in the manual that needs no cluster.
generated dockerfiles:
	SNAPSHOTS=overwrite $(CARGO) test --locked --test cli _current

# Rewrites the output in the guides that need a cluster.
guides:
	$(INSTALL) cluster
	$(BASE_IMAGE)
	SNAPSHOTS=overwrite $(CLUSTER_TESTS) guides::

install:
	$(CARGO) install --locked --path .

# An archive for machines without Rust, in target/dist.
dist:
	packaging/dist.sh
