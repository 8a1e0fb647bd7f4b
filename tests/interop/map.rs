//! Pictures of a layer.

use std::fs;

use regionstore::map::{self, Colouring, MapOptions};
use regionstore::{Bounds, Database, Position, Stamp};

use crate::fixtures::noise;
use crate::shell::Shell;

const EMPTY: [u8; 3] = [16, 16, 20];
const BLUE: [u8; 3] = [58, 62, 140];
const YELLOW: [u8; 3] = [250, 230, 60];
const RED: [u8; 3] = [255, 32, 32];

pub fn pixels(png: &[u8]) -> Vec<Vec<[u8; 3]>> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut bytes).unwrap();
    let colours = |row: &[u8]| {
        row.chunks(frame.color_type.samples()).map(|pixel| *pixel.first_chunk().unwrap()).collect()
    };
    bytes.chunks(frame.line_size).map(colours).collect()
}

/// Draws chunks of (position, length, time).
fn draw(chunks: &[(Position, usize, u64)], options: MapOptions) -> Vec<Vec<[u8; 3]>> {
    let db = Database::in_memory().unwrap();
    let (layer, mut tx) = (db.layer("l").unwrap(), db.write().unwrap());
    for &(position, len, time) in chunks {
        tx.put_stamped(&layer, position, noise(time, len), Stamp::new().with_time(time)).unwrap();
    }
    tx.commit().unwrap();
    let mut png = Vec::new();
    map::draw(&layer, options).unwrap().write_png(&mut png).unwrap();
    pixels(&png)
}

#[test]
fn columns_are_coloured_by_their_total_size_or_their_latest_change() {
    let chunks = [([-1, 0, 5], 600, 1), ([-1, 1, 5], 600, 2), ([0, 0, 6], 900, 9)];
    let options = MapOptions::new().max_side(2);
    assert_eq!(draw(&chunks, options.clone()), [[YELLOW, EMPTY], [EMPTY, BLUE]]);
    assert_eq!(
        draw(&chunks, options.clone().colouring(Colouring::Age)),
        [[BLUE, EMPTY], [EMPTY, YELLOW]]
    );
    let lower_row = options.within(Bounds::new([-1, 0, 5], [-1, 0, 6]));
    assert_eq!(
        draw(&chunks, lower_row).concat().iter().filter(|pixel| **pixel != EMPTY).count(),
        1
    );
}

#[test]
fn any_extent_fits_the_picture() {
    let corners = [([i32::MIN; 3], 10, 1), ([i32::MAX; 3], 99, 2)];
    let picture = draw(&corners, MapOptions::new().max_side(100));
    assert_eq!((picture.len(), picture[0][0], picture[99][99]), (100, BLUE, YELLOW));
    let line = draw(&[([i32::MIN, 0, 0], 1, 1), ([i32::MAX, 0, 0], 1, 1)], MapOptions::new());
    assert_eq!((line.len(), line[0].len()), (1, 2048));
    assert!(draw(&[], MapOptions::new()).concat().iter().all(|pixel| *pixel == EMPTY));
}

#[test]
fn the_command_draws_damage_red_and_replaces_only_pictures() {
    let shell = Shell::new();
    shell.put("put db 0 0 0", &noise(1, 500));
    shell.put("put db 1 0 0", &noise(2, 500));
    shell.ok("map db out.png");
    shell.damage("db", &noise(2, 500));
    assert_eq!(shell.json(4, "map db out.png --by damage --max-side 2")["damaged"], 1);
    let row = pixels(&fs::read(shell.path("out.png")).unwrap()).concat();
    assert!(row[0] != RED && row[1] == RED);

    fs::write(shell.path("level.dat"), "mine").unwrap();
    shell.ends(1, "map db level.dat");
    assert_eq!(fs::read(shell.path("level.dat")).unwrap(), b"mine");
}

#[test]
fn changes_are_told_apart_and_a_new_time_alone_is_none() {
    let db = Database::in_memory().unwrap();
    let layer = db.layer("l").unwrap();
    let save = |time, chunks: &[(i32, &str)]| {
        let mut tx = db.write().unwrap();
        tx.remove(&layer, [4, 0, 0]).unwrap();
        for (x, bytes) in chunks {
            tx.put_stamped(&layer, [*x, 0, 0], bytes, Stamp::new().with_time(time)).unwrap();
        }
        tx.commit().unwrap();
        db.snapshot()
    };
    let earlier = save(1, &[(0, "a"), (1, "a"), (2, "a"), (4, "a")]);
    let later = save(2, &[(0, "a"), (1, "A"), (2, "b"), (3, "a")]);
    let matters = |a: &[u8], b: &[u8]| !a.eq_ignore_ascii_case(b);
    let options = MapOptions::new().max_side(5);
    let picture = map::draw_changes(&earlier, &later, "l", matters, options).unwrap();
    let mut png = Vec::new();
    picture.write_png(&mut png).unwrap();
    let expected = [[70, 72, 80], [58, 92, 170], YELLOW, [60, 170, 130], [220, 110, 220]];
    assert_eq!((pixels(&png), picture.changes), (vec![expected.to_vec()], 3));
}

#[test]
fn a_frame_marks_the_edges_of_regions_and_stays_within_the_largest_side() {
    let chunks = [([-10, 0, -10], 10, 1), ([53, 0, 53], 99, 2)];
    let picture = draw(&chunks, MapOptions::new().framed(16).max_side(740));
    assert_eq!((picture.len(), picture[0].len(), picture[0][0]), (740, 740, BLUE));
    // Ten pixels a chunk, so regions start 100 and 420 pixels in.
    let lines = |row: Vec<[u8; 3]>| Vec::from_iter((0..640).filter(|&at| row[at] != EMPTY));
    assert_eq!(lines(picture[55].clone()), [100, 420]);
    assert_eq!(lines(picture.iter().map(|row| row[55]).collect()), [100, 420]);
    assert!(picture[670..].concat().contains(&BLUE), "the legend shows the scale");

    let corners = [([i32::MIN; 3], 10, 1), ([i32::MAX; 3], 99, 2)];
    assert_eq!(draw(&corners, MapOptions::new().framed(16).max_side(480)).len(), 480);
}
