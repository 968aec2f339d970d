export PATH := $(CURDIR)/target/tools/bin:$(CURDIR)/target/tools/python/bin:$(PATH)
export PYTHONPATH := $(CURDIR)/target/tools/python

JUDGE := benches/judge/judge.mjs --bin target/release/actiondex
DEBUG_JUDGE := benches/judge/judge.mjs --bin target/debug/actiondex
SITES := --from tests/fixtures/sites/index.mjs

.PHONY: demo test debug scripted lint bench accuracy soak release scorers tools

# Serves the sample site and searches it.
demo:
	scripts/install.sh browser
	cargo run --release --locked --quiet -- demo

# Two jobs at a time: installing waits on the network, and a search on its site.
test:
	scripts/install.sh browser
	$(MAKE) -j2 tools debug
	$(MAKE) lint scorers
	cargo test --locked
	$(MAKE) -j2 --output-sync sites-1 sites-2 scripted

debug:
	cargo test --locked --no-run

sites-%:
	$(DEBUG_JUDGE) --n 2 --seed test $(SITES) --shard $*/2

scripted:
	ACTIONDEX_BIN=target/debug/actiondex node --test --test-concurrency=1 tests/flows/*.test.mjs tests/report/*.test.mjs tests/pages/*.test.mjs tests/agents/*.test.mjs
	$(DEBUG_JUDGE) --n 5 --seed test
	$(DEBUG_JUDGE) --n 2 --seed test $(SITES) --scorer target/scorers/scorer.wasm --sites framed,mui-booking,hotel-range,bare-ko

lint: tools
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npx eslint .
	npx tsc -p .
	ruff check --no-cache data
	mypy --strict --cache-dir target/mypy --ignore-missing-imports data/build.py

# The figures of docs/performance.md. It takes hours; BENCH="--every 6 --concurrency 1" takes a sample of the sites.
bench: release scorers
	cargo bench --locked --bench engine
	benches/inspect.mjs
	$(JUDGE) --n 12 --baseline --no-shortcuts
	benches/sites.mjs --chart docs/speed.svg $(BENCH)
	$(JUDGE) --n 20 --baseline --cold --first-try $(SITES) --sites mui-booking,flatpickr-booking

# The figures of docs/accuracy.md.
accuracy: release
	$(JUDGE) --n 20
	$(JUDGE) --n 20 --min-right 0.98 $(SITES)

# Every results fixture 50 times, while the other cores are kept busy by the same.
soak: tools
	ROUNDS=50 cargo test --locked --release --test suite results:: -- --test-threads 5

# The figures of docs/agents.md. CORPUS is a folder of labelled pages: see benches/listing.mjs.
.PHONY: bench-agents
bench-agents: release
	benches/agents.mjs
	$(if $(CORPUS),benches/listing.mjs $(CORPUS))

.PHONY: browsers
# The slow tests and the judge, on the other kinds of browser.
browsers: tools debug
	cargo test --locked --test suite back_ends -- --include-ignored
	for kind in attached chromedriver firefox; do scripts/with-browser.mjs $$kind $(DEBUG_JUDGE) --n 10 || exit; done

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

.PHONY: kills-fleet bench-fleet
FLEET_KILLS ?= 60

# These two give the figures in docs/scaling.md.
kills-fleet: tools
	KILLS=$(FLEET_KILLS) cargo test --locked --release --test suite fleet::kills::killing -- --nocapture

bench-fleet: tools
	cargo bench --locked --bench fleet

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
