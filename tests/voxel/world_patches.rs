//! A voxel save over a map whose later versions number their blocks differently.

use regionstore::Database;

use crate::probe::{Level, Played, name_at, settings, start};

fn world(db: &Database, blocks: &[&str]) -> Played {
    let mut settings = settings();
    settings.palette = ["air", "grass"].iter().chain(blocks).map(|&name| name.into()).collect();
    start(db, &settings, Level::default()).unwrap()
}

fn build(world: &mut Played, x: i64, name: &str) {
    let block = world.palette().block(name).unwrap();
    world.set_block([x, 20, 0], block).unwrap();
}

/// Has the last of `blocks` at x = 0.
fn map(blocks: &[&str]) -> Database {
    let map = Database::in_memory().unwrap();
    map.name_map("valley").unwrap();
    build(&mut world(&map, blocks), 0, blocks.last().unwrap());
    map
}

#[test]
fn blocks_keep_their_names_when_a_patch_gives_the_map_other_ids() {
    let (added, reordered) = (&["stone", "lava"][..], &["lava", "gold", "stone"][..]);
    for (first, patched) in [(&["stone"][..], added), (&["stone", "gold", "lava"], reordered)] {
        let folder = tempfile::tempdir().unwrap();
        let save = |blocks| Database::open_over(folder.path(), &map(blocks).snapshot()).unwrap();
        let played = if first.len() == 1 { &["stone", "gold"] } else { first };
        build(&mut world(&save(first), played), 100, "gold");
        for _ in 0..2 {
            let world = world(&save(patched), patched);
            assert_eq!(
                [0, 100].map(|x| name_at(&world, [x, 20, 0])),
                [patched.last().unwrap(), "gold"]
            );
        }
    }
}
