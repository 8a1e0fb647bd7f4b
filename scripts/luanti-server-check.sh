#!/usr/bin/env bash
# Imports a Luanti world, exports it again, and has a real server read every node of both.
#
#   scripts/luanti-server-check.sh WORLD
#
# Needs Debian's minetest-server. WORLD is never changed. The server listens on 127.0.0.1 only.
# It must be able to read WORLD itself: a map with x, y and z columns needs Luanti 5.12.
# REGIONSTORE names the command (default: built with cargo), LUANTI_SERVER the server, and
# LUANTI_PORT its port.
set -euo pipefail

world=$(realpath "${1:?usage: $0 WORLD}")
here=$(dirname "$(realpath "$0")")
server=${LUANTI_SERVER:-$(PATH=$PATH:/usr/games command -v luantiserver minetestserver | head -1 || true)}
[ -n "$server" ] || { echo "no Luanti server found; install minetest-server" >&2; exit 1; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

regionstore() {
    if [ -n "${REGIONSTORE:-}" ]; then
        "$REGIONSTORE" "$@"
    else
        cargo run --quiet --manifest-path "$here/../Cargo.toml" --features cli -- "$@"
    fi
}

regionstore import "$world" "$work/db"
regionstore export "$work/db" "$work/exported" --format luanti
regionstore ls "$work/db" | cut -f1-3 >"$work/blocks.tsv"
mkdir "$work/original"
cp --no-preserve=mode "$world"/map.sqlite* "$work/original"
cp "$work/exported/world.mt" "$work/original"

cat >"$work/server.conf" <<CONF
bind_address = 127.0.0.1
ipv6_server = false
port = ${LUANTI_PORT:-30917}
server_announce = false
mg_name = singlenode
CONF

for copy in original exported; do
    mkdir -p "$work/$copy/worldmods"
    cp -r "$here/read_nodes" "$work/$copy/worldmods"
    cp "$work/blocks.tsv" "$work/$copy"
    HOME=$work timeout 600 "$server" --config "$work/server.conf" --world "$work/$copy" \
        --logfile "" >"$work/$copy.log" 2>&1 || { cat "$work/$copy.log" >&2; exit 1; }
done

diff "$work/original/nodes.tsv" "$work/exported/nodes.tsv" >&2
# Two maps that both failed to load would agree as well.
awk -F'\t' -v listed="$(wc -l <"$work/blocks.tsv")" '
    { loaded += $4 }
    END {
        if (NR != listed || loaded == 0) { print "the server loaded no nodes"; exit 1 }
        printf "the server read the same %d nodes from %d blocks of both maps\n", loaded, NR
    }' "$work/exported/nodes.tsv"
