//! The targets for `regionstore`, and how the rows compare with them.

use super::Row;
use crate::plan::Game;
use crate::stores::Name;

/// The best of these rows is the one to beat.
#[derive(Clone, Copy, PartialEq)]
pub enum Against {
    Peers,
    /// The peers' rows of this other workload.
    PeersAt(&'static str),
    Zstd,
    OurOneThread,
}

/// A goal for Minecraft and one for Luanti.
#[derive(Clone, Copy)]
pub enum Goal {
    /// Theirs over ours is at least this.
    Faster([f64; 2]),
    /// Ours over theirs is at most this.
    Share([f64; 2]),
}

pub struct Target {
    pub workload: &'static str,
    pub against: Against,
    pub goal: Goal,
}

const fn target(workload: &'static str, against: Against, goal: Goal) -> Target {
    Target { workload, against, goal }
}

const fn faster(workload: &'static str, goal: [f64; 2]) -> Target {
    target(workload, Against::Peers, Goal::Faster(goal))
}

pub const TARGETS: [Target; 24] = [
    faster("replay", [1.5; 2]),
    faster("replay_p99", [1.0; 2]),
    faster("replay_cpu", [1.3; 2]),
    target("replay_bytes_written", Against::Peers, Goal::Share([0.83; 2])),
    target("replay_mean_size", Against::Peers, Goal::Share([1.0; 2])),
    faster("played_open_first", [1.0; 2]),
    faster("played_warm_start", [1.3, 3.0]),
    faster("played_lookup", [3.0; 2]),
    faster("played_raw_read", [1.0; 2]),
    target("played_cached_read", Against::PeersAt("played_lookup"), Goal::Faster([1.0; 2])),
    faster("played_uncached_read", [1.0; 2]),
    faster("played_walk", [1.0; 2]),
    faster("open_first", [1.0; 2]),
    faster("warm_start", [1.3, 3.0]),
    faster("lookup", [3.0; 2]),
    faster("raw_read", [2.0; 2]),
    target("cached_read", Against::PeersAt("lookup"), Goal::Faster([2.0; 2])),
    target("cached_read", Against::OurOneThread, Goal::Faster([1.7; 2])),
    target("uncached_read", Against::Zstd, Goal::Share([1.1; 2])),
    faster("walk", [1.1, 2.0]),
    faster("commit_1", [1.2; 2]),
    faster("commit_64", [1.0; 2]),
    faster("bulk_load", [1.0; 2]),
    target("size", Against::Peers, Goal::Share([0.67, 0.6])),
];

impl Target {
    /// Each of our rows, with the row that it has to beat.
    pub fn pairs<'a>(&self, rows: &'a [Row]) -> Vec<(&'a Row, &'a Row)> {
        let pair = |ours: &'a Row| Some((ours, self.best_rival(rows, ours, false)?));
        let is_ours = |row: &&Row| row.store == Name::Regionstore && row.workload == self.workload;
        rows.iter().filter(is_ours).filter_map(pair).collect()
    }

    /// Among the peers with LZ4, or among all others.
    pub fn best_rival<'a>(&self, rows: &'a [Row], ours: &Row, lz4: bool) -> Option<&'a Row> {
        let rivals = rows.iter().filter(|row| row.lz4 == lz4 && self.is_rival(ours, row));
        rivals.min_by(|a, b| a.median.total_cmp(&b.median))
    }

    fn is_rival(&self, ours: &Row, row: &Row) -> bool {
        let (same_work, same_threads) =
            (row.workload == ours.workload, row.threads == ours.threads);
        let alike = same_work && same_threads;
        match self.against {
            Against::Peers => alike && row.store.is_peer(),
            Against::PeersAt(other) => row.workload == other && same_threads && row.store.is_peer(),
            Against::Zstd => alike && row.store == Name::Zstd,
            Against::OurOneThread => {
                same_work && row.store == ours.store && (row.threads, ours.threads) == (1, 2)
            }
        }
    }

    /// The ratio in words, the goal in words, and whether it is met. A goal that depends on the
    /// game says nothing of other worlds.
    pub fn judge(&self, game: Game, ours: f64, theirs: f64) -> (String, Option<(String, bool)>) {
        let (Goal::Faster([minecraft, luanti]) | Goal::Share([minecraft, luanti])) = self.goal;
        let goal = match game {
            Game::Minecraft => Some(minecraft),
            Game::Luanti => Some(luanti),
            Game::Other => (minecraft == luanti).then_some(luanti),
        };
        match self.goal {
            Goal::Faster(_) => (
                format!("{:.2}x as fast", theirs / ours),
                goal.map(|goal| (format!("at least {goal}x"), theirs / ours >= goal)),
            ),
            Goal::Share(_) => (
                format!("{:.3}x theirs", ours / theirs),
                goal.map(|goal| (format!("at most {goal}x"), ours / theirs <= goal)),
            ),
        }
    }
}

#[test]
fn a_target_is_judged_against_the_best_peer_on_as_many_threads() {
    let row = |store, threads, median| Row {
        workload: "walk".into(),
        store,
        lz4: false,
        threads,
        median,
        spread: 0.0,
        unit: "ns".into(),
    };
    let rows = [
        row(Name::Regionstore, 1, 10.0),
        row(Name::RegionstoreFile, 1, 9.0),
        row(Name::LmdbDict, 1, 11.0),
        row(Name::Lmdb, 1, 30.0),
        row(Name::Redb, 1, 15.0),
        row(Name::Lmdb, 2, 12.0),
        Row { lz4: true, ..row(Name::Lmdb, 1, 5.0) },
    ];
    let walk = TARGETS.iter().find(|target| target.workload == "walk").unwrap();
    let [(ours, theirs)] = walk.pairs(&rows)[..] else { panic!("one pair") };
    assert_eq!(theirs.store, Name::Redb);
    let met = |game| walk.judge(game, ours.median, theirs.median).1.map(|verdict| verdict.1);
    assert_eq!(
        [Game::Minecraft, Game::Luanti, Game::Other].map(met),
        [Some(true), Some(false), None]
    );
}
