# shellcheck shell=bash
# For scripts that link nothing, and so can tell the C libraries' build scripts to build nothing.
export CARGO_TARGET_DIR=$PWD/target/checks
host=$(rustc --print host-tuple)
# ring names its library after its version.
ring=ring_core_$(sed -n '/^name = "ring"/{n;s/[^0-9.]//g;y/./_/;p}' Cargo.lock)_

# cargo_for TARGET COMMAND [ARGUMENT...]
cargo_for() {
    local target=$1 command=$2
    shift 2
    # The second is for blake3.
    LIBSQLITE3_SYS_USE_PKG_CONFIG=1 CARGO_FEATURE_PURE=1 cargo "$command" --quiet --target "$target" \
        --config "target.$target.zstd.rustc-link-lib=[]" \
        --config "target.$target.$ring.rustc-link-lib=[]" \
        --config "target.$target.libdeflate.rustc-link-lib=[]" "$@"
}

cargo_here() { cargo_for "$host" "$@"; }
step() { printf '\n== %s (%s s)\n' "$1" "$SECONDS"; }
