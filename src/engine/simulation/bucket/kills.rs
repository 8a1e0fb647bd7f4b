//! A kill, and a rival's whole turn, at every request.

use fastrand::Rng;

use super::store::{Cloud, Connection, Trouble};
use super::{backed_up, commit_number, content, kit, overlay, publish_one, set};
use crate::engine::format::bucket::root;
use crate::engine::remote::store::Action;
use crate::engine::storage::simulated::{Fault, Simulated};
use crate::{Database, ErrorKind, Result};

/// The ways in which the last request of a killed process can end.
pub const ENDINGS: [Trouble; 3] = [Trouble::Down, Trouble::LostReply, Trouble::Late];

pub fn die_at(connection: &Connection, nth: usize, ending: Trouble) {
    connection.script(move |index, _| match index.cmp(&nth) {
        std::cmp::Ordering::Less => Trouble::None,
        std::cmp::Ordering::Equal => ending,
        std::cmp::Ordering::Greater => Trouble::Down,
    });
}

/// Calls `run` with each request's index, until it says that there were fewer.
pub fn at_every_request(least: usize, mut run: impl FnMut(usize) -> bool) {
    assert!((0..).take_while(|&nth| run(nth)).count() >= least);
}

/// A bucket in which the next publish makes a merge due.
fn nearly_due() -> Cloud {
    let (cloud, _) = backed_up(4, 40);
    (10..14).for_each(|x| publish_one(&cloud, [x, 0, 0], &kit::noise(x as u64, 3000)).unwrap());
    cloud
}

fn change(db: &Database) {
    set(db, [0, 0, 0], Some(&kit::noise(1, 6000)));
    set(db, [3, 0, 3], None);
    kit::put_all(db, &db.layer("new").unwrap(), [([0; 3], b"in a new layer")]);
}

#[test]
fn a_publish_that_is_killed_lands_once_and_keeps_later_changes() {
    let start = nearly_due();
    let (before, number) = (content(&start), commit_number(&start));
    // With enough changes in between, the root no longer recalls the id.
    for (ending, rivals) in ENDINGS.into_iter().zip([0; 3]).chain([(Trouble::LostReply, 33)]) {
        at_every_request(8, |nth| {
            let (cloud, disk) = (start.copy(), Simulated::new(1));
            let (bucket, connection) = cloud.connect();
            let db = overlay(&disk, &bucket).unwrap();
            change(&db);
            let after = kit::content(&db.snapshot()).unwrap();
            die_at(&connection, nth, ending);
            let outcome = db.publish();
            assert!(outcome.as_ref().err().is_none_or(|it| it.kind() == ErrorKind::Unavailable));
            let has_landed = content(&cloud) == after;
            assert!(
                has_landed || outcome.is_err() && content(&cloud) == before,
                "{ending:?} {nth}"
            );

            set(&db, [0, 0, 0], Some(b"changed again"));
            let disk = disk.after_power_cut(disk.steps(), &mut Rng::with_seed(nth as u64));
            if has_landed && outcome.is_err() {
                (0..rivals).try_for_each(|_| cloud.bucket().collect_garbage(9).map(drop)).unwrap();
            }
            let db = overlay(&disk, &cloud.bucket()).unwrap();
            cloud.deliver();
            assert_eq!(db.clashes().unwrap(), [], "{ending:?} {nth}");
            let (expected, report) = (kit::content(&db.snapshot()).unwrap(), db.publish().unwrap());
            assert_eq!(report.changes, if has_landed { 1 } else { 3 }, "{ending:?} {nth}");
            assert_eq!(commit_number(&cloud), number + 1 + u64::from(has_landed));
            assert!(content(&cloud) == expected && expected.len() == after.len());
            assert_eq!(expected[&kit::chunk_at("terrain", [0; 3])].0, b"changed again");
            connection.requests() > nth
        });
    }
}

#[test]
fn a_put_that_lands_and_reports_failure_is_recognised() {
    let (cloud, _) = backed_up(4, 40);
    let (number, (bucket, connection), rival) =
        (commit_number(&cloud), cloud.connect(), cloud.clone());
    let db = overlay(&Simulated::new(1), &bucket).unwrap();
    change(&db);
    let mut was_lost = false;
    connection.script(move |_, request| match (&request.action, request.name == root::NAME) {
        (Action::Put(..), true) if !std::mem::replace(&mut was_lost, true) => Trouble::LostReply,
        // Another builds on it before the publisher has looked.
        (Action::Get(_), true) if was_lost => {
            publish_one(&rival, [0, 0, 0], b"on top").unwrap();
            Trouble::None
        }
        _ => Trouble::None,
    });
    assert_eq!(db.publish().unwrap().commit_number, number + 1);
    connection.always(Trouble::None);
    assert_eq!(commit_number(&cloud), number + 2);
    assert_eq!(*db.layer("terrain").unwrap().get([0; 3]).unwrap().unwrap(), *b"on top");
}

#[test]
fn a_killed_backup_or_collection_leaves_a_whole_world() {
    let (start, db) = backed_up(4, 40);
    set(&db, [0, 0, 0], Some(b"second"));
    db.backup_to_bucket(&start.bucket()).unwrap();
    let before = content(&start);
    set(&db, [0, 0, 0], Some(b"third"));
    db.compact().unwrap();
    let after = kit::content(&db.snapshot()).unwrap();
    for ending in ENDINGS {
        at_every_request(12, |nth| {
            let cloud = start.copy();
            let (bucket, connection) = cloud.connect();
            die_at(&connection, nth, ending);
            let outcome = db.backup_to_bucket(&bucket).and_then(|_| bucket.collect_garbage(1));
            let found = content(&cloud);
            assert!(found == after || outcome.is_err() && found == before, "{ending:?} {nth}");
            db.backup_to_bucket(&cloud.bucket()).unwrap();
            cloud.deliver();
            cloud.bucket().collect_garbage(1).unwrap();
            assert!(content(&cloud) == after && cloud.len() < start.len() * 2);
            connection.requests() > nth
        });
    }
}

/// Runs `rival` before the `nth` request.
fn meet_at(connection: &Connection, nth: usize, mut rival: impl FnMut() + Send + 'static) {
    connection.script(move |index, _| {
        if index == nth {
            rival();
        }
        Trouble::None
    });
}

#[test]
fn putting_the_old_bytes_back_undoes_a_publish_that_is_under_way_or_in_doubt() {
    let (start, _) = backed_up(4, 40);
    for is_killed in [false, true] {
        at_every_request(3, |nth| {
            let cloud = start.copy();
            let (bucket, connection) = cloud.connect();
            let db = overlay(&Simulated::new(1), &bucket).unwrap();
            let old = db.layer("terrain").unwrap().get([0; 3]).unwrap().unwrap().to_vec();
            set(&db, [0; 3], Some(b"a tower"));
            let (same, bytes) = (db.clone(), old.clone());
            let put_back = move || set(&same, [0; 3], Some(&bytes));
            if is_killed {
                die_at(&connection, nth, Trouble::LostReply);
            } else {
                meet_at(&connection, nth, put_back.clone());
            }
            assert!(db.publish().is_ok() || is_killed);
            let was_met = connection.requests() > nth;
            if is_killed || !was_met {
                put_back();
            }
            connection.always(Trouble::None);
            db.publish().unwrap();
            assert_eq!(content(&cloud)[&kit::chunk_at("terrain", [0; 3])].0, old, "{nth}");
            was_met
        });
    }
}

#[test]
fn a_publish_and_its_merge_survive_a_rival_and_a_collector_at_every_request() {
    let start = nearly_due();
    for collects in [false, true] {
        at_every_request(8, |nth| {
            let cloud = start.copy();
            let ((bucket, connection), other) = (cloud.connect(), cloud.clone());
            let db = overlay(&Simulated::new(1), &bucket).unwrap();
            change(&db);
            let mine = kit::content(&db.snapshot()).unwrap();
            meet_at(&connection, nth, move || {
                // It takes the id that the publisher has chosen for its own new layer.
                let rival = overlay(&Simulated::new(2), &other.bucket()).unwrap();
                let (layer, mut tx) = (rival.layer("rival").unwrap(), rival.write().unwrap());
                tx.put(&layer, [0; 3], kit::noise(2, 30_000)).and_then(|()| tx.commit()).unwrap();
                rival.publish().unwrap();
                if collects {
                    other.bucket().collect_garbage(1).unwrap();
                }
            });
            db.publish().unwrap();
            let (has_met, mut found) = (connection.requests() > nth, content(&cloud));
            assert_eq!(found.remove(&kit::chunk_at("rival", [0; 3])).is_some(), has_met);
            assert!(found == mine, "{collects} {nth}");
            has_met
        });
    }
}

#[test]
fn a_publish_goes_on_when_the_root_that_it_has_read_is_collected() {
    let start = nearly_due();
    at_every_request(6, |nth| {
        let cloud = start.copy();
        let ((bucket, connection), other) = (cloud.connect(), cloud.clone());
        let db = overlay(&Simulated::new(1), &bucket).unwrap();
        // Among the published chunks, so that removing it reads their index.
        set(&db, [11, 0, 0], None);
        meet_at(&connection, nth, move || {
            (20..22).for_each(|x| publish_one(&other, [x, 0, 0], &kit::noise(1, 9000)).unwrap());
            other.bucket().collect_garbage(1).unwrap();
        });
        db.publish().unwrap();
        assert!(!content(&cloud).contains_key(&kit::chunk_at("terrain", [11, 0, 0])));
        connection.requests() > nth
    });
}

#[test]
fn a_batch_that_waits_while_the_base_moves_clashes_with_others_alone() {
    let (cloud, _) = backed_up(4, 40);
    let (bucket, connection) = cloud.connect();
    let db = overlay(&Simulated::new(1), &bucket).unwrap();
    set(&db, [0, 0, 0], Some(b"published"));
    publish_one(&cloud, [1, 0, 0], b"another's").unwrap();
    let saver = db.clone();
    connection.script(move |_, request| {
        if request.name == root::NAME && matches!(request.action, Action::Put(..)) {
            let (terrain, mut batch) = (saver.layer("terrain").unwrap(), crate::Batch::new());
            (0..2).for_each(|x| batch.put(&terrain, [x, 0, 0], b"from the old commit").unwrap());
            crate::engine::simulation::kit::submit(&saver, batch).unwrap();
        }
        Trouble::None
    });
    db.publish().unwrap();
    connection.always(Trouble::None);
    db.follow().unwrap();
    assert_eq!(db.publish().unwrap_err().clashes(), [kit::chunk_at("terrain", [1, 0, 0])]);
}

#[test]
fn of_two_publishes_to_one_key_exactly_one_lands() {
    let (start, _) = backed_up(4, 40);
    at_every_request(4, |nth| {
        let cloud = start.copy();
        let (bucket, connection) = cloud.connect();
        let [db, rival] =
            [bucket, cloud.bucket()].map(|it| overlay(&Simulated::new(1), &it).unwrap());
        change(&db);
        set(&rival, [3, 0, 3], Some(b"the rival's"));
        let theirs = kit::content(&rival.snapshot()).unwrap();
        meet_at(&connection, nth, move || assert_eq!(rival.publish().unwrap().changes, 1));
        let Err(error) = db.publish() else { return connection.requests() > nth };
        assert_eq!(error.clashes(), [kit::chunk_at("terrain", [3, 0, 3])], "{nth}");
        assert!(content(&cloud) == theirs);
        true
    });
}

#[test]
fn a_collection_and_a_backup_survive_others_at_every_request() {
    let start = nearly_due();
    at_every_request(8, |nth| {
        let cloud = start.copy();
        let ((bucket, connection), other) = (cloud.connect(), cloud.clone());
        meet_at(&connection, nth, move || publish_one(&other, [20, 0, 0], b"meanwhile").unwrap());
        bucket.collect_garbage(1).unwrap();
        let has_met = connection.requests() > nth;
        assert_eq!(content(&cloud).len(), content(&start).len() + usize::from(has_met));
        has_met
    });

    let (start, db) = backed_up(4, 40);
    set(&db, [0, 0, 0], Some(b"second"));
    let rivals: [fn(&Cloud) -> Result<()>; 2] = [
        |cloud| cloud.bucket().collect_garbage(1).map(drop),
        |cloud| publish_one(cloud, [20, 0, 0], b"meanwhile"),
    ];
    for (index, rival) in rivals.into_iter().enumerate() {
        at_every_request(6, |nth| {
            let cloud = start.copy();
            let ((bucket, connection), other) = (cloud.connect(), cloud.clone());
            meet_at(&connection, nth, move || rival(&other).unwrap());
            let (outcome, has_met) = (db.backup_to_bucket(&bucket), connection.requests() > nth);
            if index == 1 && has_met {
                assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Forked);
                assert!(content(&cloud).contains_key(&kit::chunk_at("terrain", [20, 0, 0])));
            } else {
                assert!(
                    outcome.is_ok() && content(&cloud) == kit::content(&db.snapshot()).unwrap()
                );
            }
            has_met
        });
    }
}

#[test]
fn a_store_that_ignores_conditions_takes_backups_and_no_publishes() {
    let (cloud, world) = backed_up(4, 40);
    let is_replacing = |action: &Action| {
        matches!(action, Action::Put(_, crate::engine::remote::store::Condition::IfStill(_)))
    };
    for only_replacing in [false, true] {
        let (bucket, connection) = cloud.connect();
        connection.script(move |_, request| {
            match only_replacing && !is_replacing(&request.action) {
                true => Trouble::None,
                false => Trouble::IgnoresCondition,
            }
        });
        set(&world, [0, 0, 0], Some(&[only_replacing.into()]));
        world.backup_to_bucket(&bucket).unwrap();
        let db = overlay(&Simulated::new(1), &bucket).unwrap();
        change(&db);
        assert!(db.publish().unwrap_err().to_string().contains("ignores conditional puts"));
        assert!(content(&cloud) == kit::content(&world.snapshot()).unwrap());
    }
}

#[test]
fn a_follow_that_fails_has_not_moved() {
    let ((cloud, _), disk) = (backed_up(4, 40), Simulated::new(1));
    let db = overlay(&disk, &cloud.bucket()).unwrap();
    let before = kit::content(&db.snapshot()).unwrap();
    publish_one(&cloud, [0; 3], b"theirs").unwrap();
    disk.fail(0, Fault::DiskFull);
    assert_eq!(db.follow().unwrap_err().kind(), ErrorKind::Io);
    disk.heal();
    assert!(kit::content(&db.snapshot()).unwrap() == before);

    set(&db, [0; 3], Some(b"made from the old chunk"));
    assert!(db.follow().unwrap());
    assert_eq!(db.publish().unwrap_err().kind(), ErrorKind::Clash);
}
