//! The same against a real S3 server on loopback, which `.ci/buckets` starts.

use std::process::Command;

use regionstore::{Bucket, BucketOptions, Database, ErrorKind};

use super::{backs_up_what_is_new_and_restores, publishes_and_names_clashes, two_servers};
use crate::kit;

const PUBLISHERS: i32 = 4;
const PUBLISHES: i32 = 15;

fn bucket_with(name: &str, secret: &str) -> Bucket {
    let port = std::env::var("REGIONSTORE_S3_PORT").expect(".ci/buckets sets the port");
    let options = BucketOptions::new(&format!("s3://worlds/{name}"))
        .setting("endpoint", &format!("http://127.0.0.1:{port}"))
        .setting("access_key_id", "dummy")
        .setting("secret_access_key", secret)
        .disk_cache_bytes(0);
    Bucket::new(options).unwrap()
}

fn bucket(name: &str) -> Bucket {
    bucket_with(name, "dummy-secret")
}

fn fresh_name() -> String {
    format!("test/{:x}", fastrand::u64(..))
}

#[test]
#[ignore = "needs an S3 server; .ci/buckets runs it"]
fn s3_takes_backups_and_publishes() {
    for check in [backs_up_what_is_new_and_restores, publishes_and_names_clashes] {
        check(tempfile::tempdir().unwrap().path(), &bucket(&fresh_name()));
    }
    let refused = Database::open_read_only(&bucket_with("any", "wrong")).unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::Unavailable, "{refused}");
}

#[test]
#[ignore = "needs an S3 server; .ci/buckets runs it"]
fn processes_publish_at_once_beside_a_collector() {
    let folder = tempfile::tempdir().unwrap();
    if let Ok(task) = std::env::var("REGIONSTORE_PUBLISHER") {
        let (name, area) = task.split_once(' ').unwrap();
        let db = Database::open_over_bucket(folder.path(), &bucket(name)).unwrap();
        let (terrain, y) = (db.layer("terrain").unwrap(), area.parse().unwrap());
        for x in 0..PUBLISHES {
            kit::put_all(&db, &terrain, [([x, y, 0], kit::noise(x as u64, 2000))]);
            assert_eq!(db.publish().unwrap().changes, 1);
        }
        return;
    }
    let name = fresh_name();
    let (world, _) = two_servers(folder.path(), &bucket(&name));
    let start = |area: i32| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--ignored", "--quiet", "processes_publish_at_once"]);
        command.env("REGIONSTORE_PUBLISHER", format!("{name} {area}")).spawn().unwrap()
    };
    for mut publisher in (1..=PUBLISHERS).map(start).collect::<Vec<_>>() {
        bucket(&name).collect_garbage(30).unwrap();
        assert!(publisher.wait().unwrap().success());
    }
    bucket(&name).collect_garbage(1).unwrap();
    let (db, all) =
        (Database::open_read_only(&bucket(&name)).unwrap(), (PUBLISHERS * PUBLISHES) as u64);
    assert_eq!(db.layer("terrain").unwrap().count().unwrap(), 8 + all);
    assert_eq!(db.snapshot().commit_number(), world.snapshot().commit_number() + all);
    assert!(db.verify().unwrap().is_sound());
}
