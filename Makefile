export PATH := $(CURDIR)/target/tools/bin:$(CURDIR)/target/tools/python/bin:$(PATH)
export PYTHONPATH := $(CURDIR)/target/tools/python

JUDGE := benches/judge/judge.mjs --bin target/release/actiondex
SITES := --from tests/fixtures/sites/index.mjs

.PHONY: demo test lint bench accuracy soak release tools

# Serves the sample site and searches it.
demo:
	scripts/install.sh browser
	cargo run --release --locked --quiet -- demo

test: lint release
	cargo test --locked --release
	ACTIONDEX_BIN=target/release/actiondex node --test --test-concurrency=1 tests/flows/*.test.mjs
	$(JUDGE) --n 5 --seed test
	$(JUDGE) --n 2 --seed test $(SITES)

lint: tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npx eslint .
	npx tsc -p .
	ruff check --no-cache data
	mypy --strict --cache-dir target/mypy --ignore-missing-imports data/build.py

# The figures of docs/performance.md.
bench: release
	cargo bench --locked --bench engine
	$(JUDGE) --n 20 --baseline --no-shortcuts
	$(JUDGE) --n 12 --baseline $(SITES) --sites mui-booking,flatpickr-booking

# The figures of docs/accuracy.md.
accuracy: release
	$(JUDGE) --n 20
	$(JUDGE) --n 5 --min-right 0.98 $(SITES)

# Every results fixture 50 times, while the other cores are kept busy by the same.
soak: tools
	ROUNDS=50 cargo test --locked --release --test suite results:: -- --test-threads 5

release: tools
	cargo build --release --locked

tools:
	scripts/install.sh tools
	@[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund
