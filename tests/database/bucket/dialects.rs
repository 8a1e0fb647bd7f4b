//! Stores that speak S3 each in their own way.

use regionstore::{Bucket, Database, ErrorKind};

use super::mock::http::{Response, serve};
use super::mock::s3::{Dialect, S3, options, refusal};
use super::{get, publishes_and_names_clashes, set};
use crate::kit;

/// Three backups, of which each replaces all that the one before has sent.
fn back_up_nights(bucket: &Bucket) -> Database {
    let world = Database::in_memory().unwrap();
    for night in 0..3 {
        let chunks = [([1, 0, 0], kit::noise(night, 100_000))];
        kit::put_all(&world, &world.layer("terrain").unwrap(), chunks);
        set(&world, 0, Some(&format!("night {night}")));
        world.compact().unwrap();
        world.backup_to_bucket(bucket).unwrap();
    }
    world
}

fn backs_up_and_collects(dialect: Dialect) -> S3 {
    let store = S3::new(dialect);
    let bucket = Bucket::new(options(&store.serve())).unwrap();
    back_up_nights(&bucket);
    assert!(store.billed() > 300_000 && bucket.stats().requests < 60, "{:?}", bucket.stats());
    bucket.collect_garbage(1).unwrap();
    assert!(store.billed() < 120_000, "{}", store.billed());
    let copy = Database::open_read_only(&Bucket::new(options(&store.serve())).unwrap()).unwrap();
    assert!(get(&copy, 0).unwrap() == "night 2" && copy.verify().unwrap().is_sound());
    store
}

#[track_caller]
fn assert_refuses_publishes(store: &S3) {
    let (folder, bucket) = (tempfile::tempdir().unwrap(), Bucket::new(options(&store.serve())));
    let save = Database::open_over_bucket(folder.path(), &bucket.unwrap()).unwrap();
    set(&save, 0, Some("mine"));
    let error = save.publish().unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidUse && error.to_string().contains("conditional puts")
    );
}

#[test]
fn tags_are_sent_with_or_without_quotes_as_the_store_wants_them() {
    for dialect in [Dialect::Ceph, Dialect::Amazon] {
        backs_up_and_collects(dialect);
        let bucket = Bucket::new(options(&S3::new(dialect).serve())).unwrap();
        publishes_and_names_clashes(tempfile::tempdir().unwrap().path(), &bucket);
    }
}

#[test]
fn a_store_where_no_tag_matches_takes_backups() {
    assert_refuses_publishes(&backs_up_and_collects(Dialect::NeverMatches));
}

#[test]
fn a_store_without_bulk_deletes_is_collected() {
    assert_refuses_publishes(&backs_up_and_collects(Dialect::Google));
}

#[test]
fn a_store_that_calls_conditions_bad_requests_takes_backups() {
    assert_refuses_publishes(&backs_up_and_collects(Dialect::Alibaba));
}

#[test]
fn a_store_that_always_keeps_versions_is_rid_of_ours_alone() {
    let store = backs_up_and_collects(Dialect::Backblaze);
    assert_eq!(store.hidden(), 0);

    let endpoint = store.serve();
    let [ours, neighbour] = ["valley", "valley/below"].map(|path| {
        let url = regionstore::BucketOptions::new(&format!("s3://worlds/{path}"));
        let keys = url.setting("access_key_id", "dummy").setting("secret_access_key", "dummy");
        Bucket::new(keys.setting("endpoint", &endpoint).disk_cache_bytes(0)).unwrap()
    });
    back_up_nights(&neighbour);
    let hidden = store.hidden();
    ours.collect_garbage(1).unwrap();
    assert!(hidden > 0 && store.hidden() == hidden);
}

#[test]
fn versions_that_stay_are_reported() {
    for dialect in [Dialect::Versioned, Dialect::Backblaze] {
        let store = S3::new(dialect);
        let may_not = |request: &mut super::mock::http::Request<'_>| {
            request.query.contains_key("versionId").then(|| refusal(403, "AccessDenied"))
        };
        let endpoint = store.serve_behind(may_not);
        back_up_nights(&Bucket::new(options(&endpoint)).unwrap());
        let (billed, shell) = (store.billed(), super::keys::Home::new());
        let keys = [("AWS_ACCESS_KEY_ID", "dummy"), ("AWS_SECRET_ACCESS_KEY", "dummy")];
        let variables = [&keys[..], &[("AWS_ENDPOINT", &endpoint)]].concat();
        let said = shell.run("bucket collect s3://worlds/valley --keep 1", &variables).unwrap();
        assert!(said.contains("lifecycle rule") && store.billed() >= billed, "{said}");
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let moved = Response::new(301, "").with("x-amz-bucket-region", "eu-west-3");
    for (response, cause) in [
        (refusal(403, "RequestTimeTooSkewed"), "clock"),
        (refusal(403, "InvalidAccessKeyId"), "does not know this key"),
        (refusal(403, "SignatureDoesNotMatch"), "secret"),
        (refusal(400, "ExpiredToken"), "expired"),
        (refusal(403, "QuotaExceeded"), "is full"),
        (Response::new(507, ""), "is full"),
        (refusal(404, "NoSuchBucket"), "no such bucket"),
        (moved, "eu-west-3"),
    ] {
        let bucket = Bucket::new(options(&serve(move |_| response.clone()))).unwrap();
        let said = Database::open_read_only(&bucket).unwrap_err().to_string();
        assert!(said.contains(cause) && bucket.stats().requests == 1, "{said}");
    }
}

#[test]
fn an_endpoint_needs_no_scheme_and_a_bad_setting_is_named() {
    let endpoint = S3::new(Dialect::Amazon).serve();
    back_up_nights(&Bucket::new(options(&endpoint["http://".len()..])).unwrap());
    for (name, value) in [
        ("endpoint", "127.0.0.1 9000"),
        ("endpoint", "ftp://127.0.0.1"),
        ("endpoint", "http://ada:hunter2@127.0.0.1"),
        ("region", "US East"),
        ("access_key_id", "hunter2\nhunter2"),
    ] {
        let error = Bucket::new(options(&endpoint).setting(name, value)).unwrap_err();
        let said = error.to_string();
        assert!(error.kind() == ErrorKind::InvalidUse && said.contains(name), "{said}");
        assert!(!said.contains("hunter2"));
    }
}
