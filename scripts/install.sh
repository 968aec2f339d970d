#!/bin/sh
# Installs what a Debian or Ubuntu machine lacks: `browser` for the demo, `tools` as well for the tests, and `wasm`
# for scorer modules.
# What apt does not have in a usable form goes into target/tools, which the Makefile puts on PATH.
set -eu
TOOLS="$PWD/target/tools"
LAYA_SERVE_VERSION=0.2.1
NODE_VERSION=22.14.0
CONDA_RUST_VERSION=1.96

has() { command -v "$1" >/dev/null 2>&1; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

update() {
  [ -n "${is_updated:-}" ] || as_root apt-get update -qq
  is_updated=1
}

apt_install() {
  update
  echo "Installing $*" >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

is_packaged() { update && apt-cache policy "$1" | grep -q 'Candidate: [0-9]'; }

has_browser() {
  [ -n "${ACTIONDEX_BROWSER:-}" ] || has chromium-headless-shell || has chrome-headless-shell || has chromium || has google-chrome-stable
}

browser() {
  has cc || apt_install build-essential
  [ -d /usr/share/zoneinfo/Europe ] || apt_install tzdata
  has_browser && return
  if is_packaged chromium-headless-shell; then
    apt_install chromium-headless-shell chromium-sandbox fonts-liberation
  elif is_packaged chromium; then
    apt_install chromium chromium-sandbox fonts-liberation
  else
    # Ubuntu has Chromium only as a snap, which cannot reach the state folder. Google's package brings its sandbox.
    has curl || apt_install curl ca-certificates
    package=$(mktemp -d)/chrome.deb
    curl -fsSL -o "$package" "https://dl.google.com/linux/direct/google-chrome-stable_current_$(dpkg --print-architecture).deb"
    apt_install "$package"
  fi
}

wasm() {
  target=wasm32-unknown-unknown
  [ -d "$(rustc --print target-libdir --target $target)" ] || [ -x "$TOOLS/wasm/bin/cargo" ] && return
  has rustup && rustup target add $target && return
  has micromamba || { echo "Rust lacks the target $target; install it, or install rustup or micromamba" >&2; exit 1; }
  # conda-forge has this target for its own compiler only.
  micromamba create -q -y --no-deps -p "$TOOLS/wasm" -c conda-forge rust=$CONDA_RUST_VERSION \
    rust-std-$target=$CONDA_RUST_VERSION "rust-std-$(rustc --print host-tuple)=$CONDA_RUST_VERSION"
}

# Only its program is unpacked, since installing the package would start a service.
nats() {
  has nats-server || [ -x "$TOOLS/bin/nats-server" ] && return
  update
  package=$(mktemp -d)
  (cd "$package" && apt-get download -qq nats-server && dpkg-deb -x nats-server_*.deb .)
  install -D "$package"/usr/*bin/nats-server "$TOOLS/bin/nats-server"
  rm -r "$package"
}

# The other kinds of browser. Ubuntu has these only as snaps.
other_browsers() {
  has firefox-esr && has chromedriver && has chromium || apt_install firefox-esr chromium-driver
  has geckodriver || [ -x "$TOOLS/bin/geckodriver" ] && return
  if has micromamba; then
    micromamba create -q -y --no-deps -p "$TOOLS/gecko" -c conda-forge geckodriver
    mkdir -p "$TOOLS/bin"
    ln -sf ../gecko/bin/geckodriver "$TOOLS/bin/geckodriver"
  else
    cargo install --locked --debug --root "$TOOLS" geckodriver
  fi
}

tools() {
  browser
  other_browsers
  cargo fmt --version >/dev/null 2>&1 && cargo clippy --version >/dev/null 2>&1 || rustup component add rustfmt clippy
  python3 -m pip --version >/dev/null 2>&1 || apt_install python3-pip
  # Without these, pages in other scripts are laid out in empty boxes.
  dpkg -s fonts-noto-cjk fonts-noto-core >/dev/null 2>&1 || apt_install fonts-noto-cjk fonts-noto-core
  nats
  has openssl || apt_install openssl
  has npm || apt_install npm
  if ! node -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(major * 100 + minor < 2019 ? 1 : 0)'; then
    npm install --global --prefix "$TOOLS" "node@$NODE_VERSION"
  fi
  [ -x "$TOOLS/python/bin/mypy" ] || python3 -m pip install -q --target "$TOOLS/python" ruff mypy
  # Speaks Jev's protocol. Without its extras it has no model, and needs none of PyTorch.
  [ -d "$TOOLS/laya/laya_serve" ] || python3 -m pip install -q --no-compile --target "$TOOLS/laya" "laya-serve==$LAYA_SERVE_VERSION"
}

"$1"
