#!/usr/bin/env bash
# Rolls land back to before a real Luanti server generated it, and has the server count the stones
# of a build next to it. With the build inside the area, the server must generate the land anew.
#
# Needs Debian's minetest-server, which listens on 127.0.0.1 only. REGIONSTORE names the command
# (default: the one in PATH), LUANTI_SERVER the server, and LUANTI_PORT its port.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
regionstore=$(realpath "$(command -v "${REGIONSTORE:-regionstore}")")
server=${LUANTI_SERVER:-$(PATH=$PATH:/usr/games command -v luantiserver minetestserver | head -1 || true)}
[ -n "$server" ] || { echo "no Luanti server found; install minetest-server" >&2; exit 1; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

cat >server.conf <<CONF
bind_address = 127.0.0.1
ipv6_server = false
port = ${LUANTI_PORT:-30918}
server_announce = false
mg_name = v7
fixed_map_seed = 7
CONF
mkdir -p world/worldmods
cp -r "$here/build" world/worldmods
printf '%s\n' "gameid = minetest" "backend = sqlite3" >world/world.mt

# Prints the number of stones.
serve() {
    echo "$1" >world/task
    HOME=$work timeout 600 "$server" --config server.conf --logfile "" --world world \
        >server.log 2>&1 || { cat server.log >&2; exit 1; }
    cat world/stones
}

roll_back() {
    "$regionstore" rollback world.db world --checkpoint before --area "$1" --server-stopped --yes |
        sed '/\t/d' >&2
}

serve spawn >/dev/null
"$regionstore" snapshot world world.db >/dev/null
"$regionstore" checkpoint make world.db before
built=$(serve build)
roll_back 368,-32:399,47
beside=$(serve count)
roll_back 352,-48:463,63
inside=$(serve count)
echo "of $built stones, $beside are left beside a rollback, and $inside inside one"
[ "$beside" = "$built" ] && [ "$inside" -gt 0 ] && [ "$inside" -lt "$built" ]
