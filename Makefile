export PATH := $(CURDIR)/target/tools/bin:$(CURDIR)/target/tools/python/bin:$(PATH)
export PYTHONPATH := $(CURDIR)/target/tools/python

JUDGE := benches/judge/judge.mjs --bin target/release/actiondex
SITES := --from tests/fixtures/sites/index.mjs

.PHONY: demo test lint bench accuracy soak release scorers tools

# Serves the sample site and searches it.
demo:
	scripts/install.sh browser
	cargo run --release --locked --quiet -- demo

test: lint release scorers
	cargo test --locked --release
	ACTIONDEX_BIN=target/release/actiondex node --test --test-concurrency=1 tests/flows/*.test.mjs tests/report/*.test.mjs tests/pages/*.test.mjs
	$(JUDGE) --n 5 --seed test
	$(JUDGE) --n 2 --seed test $(SITES)
	$(JUDGE) --n 2 --seed test $(SITES) --scorer target/scorers/scorer.wasm --sites framed,mui-booking,hotel-range,bare-ko

lint: tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npx eslint .
	npx tsc -p .
	ruff check --no-cache data
	mypy --strict --cache-dir target/mypy --ignore-missing-imports data/build.py

# The figures of docs/performance.md.
bench: release scorers
	cargo bench --locked --bench engine
	benches/inspect.mjs
	$(JUDGE) --n 20 --baseline --no-shortcuts
	$(JUDGE) --n 12 --baseline $(SITES) --sites mui-booking,flatpickr-booking

# The figures of docs/accuracy.md.
accuracy: release
	$(JUDGE) --n 20
	$(JUDGE) --n 5 --min-right 0.98 $(SITES)

# Every results fixture 50 times, while the other cores are kept busy by the same.
soak: tools
	ROUNDS=50 cargo test --locked --release --test suite results:: -- --test-threads 5

.PHONY: soak-daemon kills bench-daemon
SEARCHES ?= 10000
DIRECT ?= 1
KILLS ?= 100
OFFERS ?= 10000000

# These three give the daemon's figures in docs/performance.md.
soak-daemon: tools
	SEARCHES=$(SEARCHES) DIRECT=$(DIRECT) cargo test --locked --release --test suite daemon::endurance::soak -- --nocapture

kills: tools
	KILLS=$(KILLS) cargo test --locked --release --test suite daemon::endurance::sigkill -- --nocapture

bench-daemon: tools
	SEARCHES=$(SEARCHES) OFFERS=$(OFFERS) cargo bench --locked --bench daemon

release: tools
	cargo build --release --locked

# The built-in scorer and the example of docs/scorers.md, as modules in target/scorers.
scorers:
	scripts/install.sh wasm
	PATH="$(CURDIR)/target/tools/wasm/bin:$$PATH" cargo build --locked --profile scorer --target wasm32-unknown-unknown \
	  --target-dir target/wasm --package actiondex-snapshot --examples
	mkdir -p target/scorers
	cp $(addprefix target/wasm/wasm32-unknown-unknown/scorer/examples/,scorer.wasm last_wins.wasm) target/scorers

tools:
	scripts/install.sh tools
	@[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund
