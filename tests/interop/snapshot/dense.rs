//! What `snapshot` keeps is dense.

use crate::fixtures::*;
use crate::kit::hilly_block;
use crate::worlds::*;

#[test]
fn chunks_are_dense_from_the_first_night_through_later_ones_and_compaction() {
    let (shell, map) = luanti_world();
    let save = |night: u64| {
        (0..300).for_each(|x| save_block(&map, [x, 9, 0], &hilly_block(night * 300 + x as u64)));
    };
    let dense = || shell.json(0, "stat db")["layers"][0]["dense_chunks"].as_u64().unwrap();
    save(0);
    let (first, then) = (shell.snapshot(), contents(&shell.path("world")));
    assert_eq!(dense(), 300, "the other 16 are noise");
    assert!(shell.ok("stat db").contains(" 94% "));
    save(1);
    shell.snapshot();
    shell.ok("compact db");
    assert_eq!(dense(), 300);
    shell.ok(&format!("export db copy --checkpoint {first}"));
    assert!(contents(&shell.path("copy")) == then);
}
