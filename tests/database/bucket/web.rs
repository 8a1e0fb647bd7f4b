//! Reading from web servers on loopback, good and bad.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use regionstore::{Bucket, BucketOptions, Database, ErrorKind, Selection};

use super::mock::http::{Framing, Request, Response, serve};
use super::{assert_same_with_history, file_url, get, set, world_at};
use crate::kit::{self, content};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Manner {
    Good,
    IgnoresRange,
    /// It serves another range than the one asked for, and says so.
    OtherRange,
    Frames(Framing),
    /// Every other request gets 503.
    Throttles,
    /// 403, with the whole request in the body, as some stores do.
    Refuses,
    Silent,
}

struct Server {
    address: String,
    /// Its manner, and the requests that it has had.
    state: Arc<Mutex<(Manner, Vec<String>)>>,
}

impl Server {
    fn of(folder: &Path) -> Self {
        let (state, folder) = (Arc::new(Mutex::new((Manner::Good, Vec::new()))), folder.to_owned());
        let shared = state.clone();
        Self { address: serve(move |request| answer(request, &folder, &shared)), state }
    }

    fn behave(&self, manner: Manner) {
        *self.state.lock().unwrap() = (manner, Vec::new());
    }

    fn requests(&self) -> Vec<String> {
        self.state.lock().unwrap().1.clone()
    }

    fn uncached(&self, name: &str) -> BucketOptions {
        BucketOptions::new(&format!("{}/{name}", self.address)).disk_cache_bytes(0)
    }
}

fn answer(request: &Request<'_>, folder: &Path, state: &Mutex<(Manner, Vec<String>)>) -> Response {
    let (manner, count) = {
        let state = &mut *state.lock().unwrap();
        state.1.push(request.head.clone());
        (state.0, state.1.len())
    };
    match (manner, std::fs::read(folder.join(&request.path[1..])), request.range()) {
        (Manner::Silent, ..) => Response::silence(),
        (Manner::Refuses, ..) => Response::new(403, request.head.clone()),
        (Manner::Throttles, ..) if count % 2 == 1 => Response::new(503, ""),
        _ if request.method != "GET" => Response::new(405, ""),
        (_, Err(_), _) => Response::new(404, ""),
        (Manner::IgnoresRange, Ok(all), _) => Response::new(200, all),
        (Manner::OtherRange, Ok(all), Some([first, last])) => {
            Response::part(&all, Some([first + 1, last]))
        }
        (Manner::Frames(framing), Ok(all), range) => Response::part(&all, range).framed(framing),
        (_, Ok(all), range) => Response::part(&all, range),
    }
}

fn open(options: BucketOptions) -> regionstore::Result<Database> {
    Database::open_read_only(&Bucket::new(options)?)
}

#[test]
fn a_static_host_serves_a_world_whatever_it_makes_of_ranges_and_lengths() {
    let folder = tempfile::tempdir().unwrap();
    let (world, server) = (world_at(&folder.path().join("world")), Server::of(folder.path()));
    world.backup_to_bucket(&Bucket::new(&file_url(&folder.path().join("site"))).unwrap()).unwrap();
    assert_same_with_history(&open(server.uncached("site/")).unwrap(), &world);
    let without_length = [Framing::Chunks, Framing::HangingUp].map(Manner::Frames);
    let odd = [Manner::IgnoresRange, Manner::OtherRange, Manner::Throttles];
    for manner in without_length.into_iter().chain(odd) {
        server.behave(manner);
        assert_eq!(get(&open(server.uncached("site")).unwrap(), 15), get(&world, 15), "{manner:?}");
    }

    let cached = || {
        server.uncached("site").disk_cache_bytes(1 << 30).disk_cache(folder.path().join("cache"))
    };
    for most in [8, 1] {
        server.behave(Manner::Good);
        assert_eq!(get(&open(cached()).unwrap(), 15), get(&world, 15));
        assert!(server.requests().len() <= most, "{:?}", server.requests());
    }

    let bucket = Bucket::new(server.uncached("site")).unwrap();
    let save = Database::open_over_bucket(folder.path().join("save"), &bucket).unwrap();
    set(&save, 15, Some("mine"));
    assert_eq!(save.publish().unwrap_err().kind(), ErrorKind::InvalidUse);
    assert_eq!(open(server.uncached("nothing")).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_single_file_is_read_in_place_until_it_changes() {
    let folder = tempfile::tempdir().unwrap();
    let (map, server) = (folder.path().join("map.rgn"), Server::of(folder.path()));
    let world = Database::open_file(&map).unwrap();
    let chunks = kit::square(20).zip(0..).map(|(at, seed)| (at, kit::noise(seed, 2000)));
    kit::put_all(&world, &world.layer("terrain").unwrap(), chunks);
    world.close().unwrap();
    let world = Database::open_file(&map).unwrap();
    for manner in [Manner::Good, Manner::IgnoresRange] {
        server.behave(manner);
        let copy = open(server.uncached("map.rgn")).unwrap();
        assert!(content(&copy.snapshot()).unwrap() == content(&world.snapshot()).unwrap());
    }

    server.behave(Manner::Good);
    let base = open(server.uncached("map.rgn")).unwrap().snapshot();
    let save = Database::open_over(folder.path().join("save"), &base).unwrap();
    server.behave(Manner::Silent);
    set(&save, 9, Some("mine"));
    assert!(server.requests().is_empty() && save.clashes().unwrap().is_empty());
    server.behave(Manner::Good);
    save.revert(&Selection::everything()).unwrap();
    set(&world, 0, Some("patched"));
    assert_eq!(
        save.layer("terrain").unwrap().get([9, 0, 0]).unwrap_err().kind(),
        ErrorKind::Expired
    );
}

#[test]
fn a_host_that_is_down_slow_or_refuses_is_unavailable() {
    let folder = tempfile::tempdir().unwrap();
    let (world, server) = (Database::in_memory().unwrap(), Server::of(folder.path()));
    set(&world, 0, Some("there"));
    world.backup_to_bucket(&Bucket::new(&file_url(&folder.path().join("site"))).unwrap()).unwrap();
    let brief = || server.uncached("site").deadline(Duration::from_millis(300));
    let mut opened = None;
    kit::eventually("opening within the deadline", || {
        opened = open(brief()).ok();
        opened.is_some()
    });
    let terrain = opened.unwrap().layer("terrain").unwrap();
    for manner in [Manner::Silent, Manner::Frames(Framing::CutShort), Manner::Refuses] {
        server.behave(manner);
        let errors = [open(brief()).unwrap_err(), terrain.get([0; 3]).unwrap_err()];
        assert_eq!(errors.map(|error| error.kind()), [ErrorKind::Unavailable; 2], "{manner:?}");
    }
}

#[test]
fn secrets_reach_no_error() {
    const SECRET: &str = "c2VjcmV0c2VjcmV0";
    let folder = tempfile::tempdir().unwrap();
    let server = Server::of(folder.path());
    server.behave(Manner::Refuses);
    let sas = format!("sv=1&sig={SECRET}");
    let stores = [
        (
            "s3",
            vec![
                ("endpoint", &*server.address),
                ("access_key_id", SECRET),
                ("secret_access_key", SECRET),
                ("token", SECRET),
            ],
        ),
        ("gs", vec![("base_url", &server.address), ("bearer_token", SECRET)]),
        ("az", vec![("endpoint", &server.address), ("account_name", "dummy"), ("sas_key", &sas)]),
    ];
    for (index, (scheme, settings)) in stores.into_iter().enumerate() {
        let options = BucketOptions::new(&format!("{scheme}://bucket/world")).disk_cache_bytes(0);
        let options = settings.iter().fold(options, |all, (name, value)| all.setting(name, value));
        let bucket = Bucket::new(options.clone()).unwrap();
        let error = Database::open_read_only(&bucket).unwrap_err();
        assert!(server.requests()[index].contains(SECRET), "{scheme}");
        let shown = format!("{error:?} {options:?} {bucket:?}");
        assert!(shown.contains("status 403") && !shown.contains(SECRET), "{shown}");
    }
    let address = &server.address["http://".len()..];
    for url in
        [format!("http://ada:{SECRET}@{address}/w"), format!("http://{address}/w?sig={SECRET}")]
    {
        assert!(!Bucket::new(&url).unwrap_err().to_string().contains(SECRET));
    }
}
