#!/usr/bin/env bash
# Installs the outside clients and tools that the tests use, at pinned versions, and prints the folder that holds
# them. It needs micromamba, and Chromium or the right to install it with apt.
set -euo pipefail
cd "$(dirname "$0")"

programs=(cargo-deny=0.19.0 nodejs=24.16.0 python=3.12.15 caddy=2.11.2 docker-compose=5.5.1)
version=$({ echo "${programs[*]}"; cat package-lock.json requirements*.txt; } | cksum | cut -d' ' -f1)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/niju-tests/$version

install_browser() {
    command -v chromium || command -v chromium-browser || command -v google-chrome && return
    if [ "$(id -u)" != 0 ] || ! command -v apt-get; then
        echo "The tests need Chromium. Install it, for example with: sudo apt-get install chromium"
        return 1
    fi
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends chromium fonts-noto-cjk
}

# conda-forge's Prometheus lacks it. Debian's package is unpacked, not installed, since that would start a server.
install_promtool() {
    command -v promtool && ln -s "$(command -v promtool)" "$tools/programs/bin" && return
    [ "$(id -u)" != 0 ] || apt-get update -qq
    (cd "$tools" && apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb debian) || {
        echo "The tests need promtool, which comes with Prometheus."
        return 1
    }
    ln -s "$tools/debian/usr/bin/promtool" "$tools/programs/bin"
}

install_tools() {
    if ! command -v micromamba; then
        echo "The tests fetch Node, Python and other programs with micromamba. See https://mamba.readthedocs.io to install it."
        return 1
    fi
    rm -rf "$tools"
    mkdir -p "$tools"
    micromamba create -qy -p "$tools/programs" -c conda-forge "${programs[@]}"
    install_promtool
    export PATH=$tools/programs/bin:$PATH
    cp package.json package-lock.json "$tools"
    npm ci --prefix "$tools" --ignore-scripts --no-audit --no-fund
    for requirements in requirements-*.txt; do
        name=${requirements#requirements-}
        python3 -m venv "$tools/${name%.txt}"
        "$tools/${name%.txt}/bin/pip" install -q --no-compile -r "$requirements"
    done
    touch "$tools/complete"
}

{
    install_browser
    [ -e "$tools/complete" ] || install_tools
    ln -sfn "$tools/node_modules" node_modules
} >&2
echo "$tools"
