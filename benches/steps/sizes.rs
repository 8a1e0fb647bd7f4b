//! Sizes and misses on maps that suit the encoding less well than the main one.

use std::path::Path;

use regionstore::Database;
use regionstore::interop::{ExportOptions, Format, ImportOptions, Source, export, import};
use regionstore::steps::{Area, BoxError, Cell, Direction, StepCache, StepSource, Steps};

use crate::map::{hash, noise};
use crate::{FINGERPRINT, Files, megabytes, race, row};

/// Hills on which a step leads to the next cell, if that is within 2, but for what is set here.
#[derive(Clone, Copy)]
struct Hills {
    /// Chunks along each side.
    side: i32,
    relief: f32,
    /// How far a cell's height lies off the smooth slope, at random.
    bumps: f32,
    /// The share of cells that no step enters.
    rocks: f32,
    /// The share of cells where steps land a little above the source height, as on a plank.
    planks: f32,
    /// The share of cells of which some steps are blocked, for no reason that the map shows.
    odd_masks: f32,
    /// The share of steps that land up to 3 off, for no such reason either.
    odd_landings: f32,
    /// Steps land at the height that they start from.
    is_level: bool,
    /// The share of cells that have floors above them.
    floors: f32,
    /// The share of cells that have water above them.
    water: f32,
}

const SMOOTH: Hills = Hills {
    side: 96,
    relief: 30.0,
    bumps: 0.0,
    rocks: 0.0,
    planks: 0.0,
    odd_masks: 0.0,
    odd_landings: 0.0,
    is_level: false,
    floors: 0.0,
    water: 0.0,
};

const MAPS: [(&str, Hills); 15] = [
    ("a plain", Hills { side: 256, relief: 0.0, ..SMOOTH }),
    ("hills", SMOOTH),
    ("crags", Hills { bumps: 6.0, ..SMOOTH }),
    ("rocks on a plain", Hills { relief: 0.0, rocks: 0.1, ..SMOOTH }),
    ("rocks on hills", Hills { rocks: 0.1, ..SMOOTH }),
    ("rocks, level steps", Hills { rocks: 0.03, is_level: true, ..SMOOTH }),
    ("hills, level steps", Hills { is_level: true, ..SMOOTH }),
    ("rocks and planks", Hills { rocks: 0.1, planks: 0.1, ..SMOOTH }),
    ("scattered floors", Hills { floors: 0.1, ..SMOOTH }),
    ("scattered water", Hills { water: 0.3, ..SMOOTH }),
    ("random masks on a plain", Hills { relief: 0.0, odd_masks: 0.15, ..SMOOTH }),
    ("random masks, level steps", Hills { odd_masks: 0.15, is_level: true, ..SMOOTH }),
    ("random landings", Hills { odd_masks: 0.15, odd_landings: 0.2, ..SMOOTH }),
    (
        "random landings, level steps",
        Hills { odd_masks: 0.15, odd_landings: 0.2, is_level: true, ..SMOOTH },
    ),
    (
        "few random landings, level steps",
        Hills { odd_masks: 0.15, odd_landings: 0.03, is_level: true, ..SMOOTH },
    ),
];

pub fn compare(folder: &Path) {
    for (number, (name, hills)) in MAPS.into_iter().enumerate() {
        let folder = folder.join(number.to_string());
        std::fs::create_dir(&folder).unwrap();
        let files = Files::within(&folder);
        let Files { swb, db: path } = &files;
        let (baked, area) =
            (Database::in_memory().unwrap(), Area::new([0, 0], [hills.side * 16 - 1; 2]));
        StepCache::open(&baked, "steps", area, FINGERPRINT).unwrap().bake(area, &hills).unwrap();
        export(&baked, swb, Format::Swb, ExportOptions::new()).unwrap();
        let db = Database::open_file(path).unwrap();
        import(&db, &Source::open(swb).unwrap(), ImportOptions::new()).unwrap();
        db.compact().unwrap();
        let [theirs, ours] = [swb, path].map(|path| megabytes(path));
        row(&format!("size, {name} (MB)"), theirs, ours, ours / theirs);

        // In turn, and more of them than either keeps, so that each is a miss.
        let corners = (0..96 * 96).map(|index| [index % 96 * 16, index / 96 * 16]);
        let queries: Vec<_> = corners.map(|[x, y]| [x, y, hills.height(x, y).into()]).collect();
        race(
            "  miss (ns)",
            &mut files.baseline(),
            &mut files.cache().with_cache_bytes(1 << 16),
            &queries,
        );
    }
}

impl Hills {
    fn height(&self, x: i32, y: i32) -> i8 {
        (noise(1, x, y, 5) * self.relief + hash(2, x, y) * self.bumps) as i8
    }

    /// Those of a walker on the floor `lift` above the ground.
    fn steps(&self, x: i32, y: i32, lift: i8) -> Steps {
        let own = self.height(x, y);
        let is_odd = hash(3, x, y) < self.odd_masks;
        (0..).zip(Direction::ALL).fold(Steps::NONE, |steps, (number, direction)| {
            let (to_x, to_y) = (x + direction.offset()[0], y + direction.offset()[1]);
            let mut landing = if self.is_level { own } else { self.height(to_x, to_y) };
            let is_blocked = (landing - own).abs() > 2
                || hash(4, to_x, to_y) < self.rocks
                || is_odd && hash(10 + number, x, y) < 0.5;
            landing += 2 * i8::from(hash(5, to_x, to_y) < self.planks);
            if hash(20 + number, x, y) < self.odd_landings {
                landing += (hash(30 + number, x, y) * 7.0) as i8 - 3;
            }
            if is_blocked { steps } else { steps.with_walk(direction, landing + lift) }
        })
    }
}

impl StepSource for Hills {
    fn cell(&self, x: i32, y: i32) -> Result<Cell, BoxError> {
        let height = self.height(x, y);
        let mut cell = Cell::new(height, self.steps(x, y, 0));
        if hash(6, x, y) < self.floors {
            cell =
                cell.with_strata([0, 20, 40].map(|lift| (height + lift, self.steps(x, y, lift))));
        }
        let is_wet = |x, y| hash(7, x, y) < self.water;
        if is_wet(x, y) {
            let ways = Direction::ALL.into_iter();
            let ways = ways.filter(|way| is_wet(x + way.offset()[0], y + way.offset()[1]));
            cell =
                cell.with_swim_layer(50, ways.fold(Steps::NONE, |all, way| all.with_swim(way, 50)));
        }
        Ok(cell)
    }
}
