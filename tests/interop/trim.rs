//! `prune` by the time that players have spent in a chunk.

use crate::fixtures::*;
use crate::shell::Shell;
use crate::worlds::*;

#[test]
fn chunks_that_nobody_stayed_in_go_with_their_entities_but_for_a_margin() {
    let shell = Shell::new();
    save_dimension(&shell.path("world"), -6..6, "a");
    save_dimension(&shell.path("world/DIM-1"), -6..6, "a");
    let chunk = |x| match x {
        -1 => compound("", &[compound("Level", &terrain_fields([x, 0], "old", 1200))]),
        5 => nbt(1, 9),
        _ => compound("", &terrain_fields([x, 0], "a", 1199)),
    };
    save_regions(&shell.path("world/region"), (-6..6).map(|x| ([x, 0], chunk(x))));
    shell.snapshot();

    assert_eq!(shell.json(0, "prune db --inhabited-under 1m")["count"], 30);
    assert_eq!(shell.json(0, "prune db --inhabited-under 1m --dimension nether")["count"], 36);
    let errors = shell.ends(0, "prune db --inhabited-under 1m --margin 2 --yes").1;
    assert!(errors.contains("kept 1 chunk without an InhabitedTime"), "{errors}");
    shell.ok("export db out");
    for folder in ["out/region", "out/entities", "out/poi"] {
        let kept = read_all(shell.path(folder)).0.into_keys().map(|[x, _, _]| x);
        assert_eq!(Vec::from_iter(kept), [-3, -2, -1, 0, 1, 3, 4, 5], "{folder}");
    }
    assert_eq!(read_clean(shell.path("out/DIM-1/entities")).len(), 12);
}
