//! Reading from web servers on loopback, good and bad.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use regionstore::{Bucket, BucketOptions, Database, ErrorKind, Selection};

use super::{assert_same_with_history, file_url, get, set, world_at};
use crate::kit::{self, content};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Manner {
    Good,
    IgnoresRange,
    /// It serves another range than the one asked for, and says so.
    OtherRange,
    /// It hangs up halfway through each body.
    CutsShort,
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
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let (state, folder) = (Arc::new(Mutex::new((Manner::Good, Vec::new()))), folder.to_owned());
        let shared = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, folder) = (shared.clone(), folder.clone());
                std::thread::spawn(move || serve(&stream, folder, &state));
            }
        });
        Self { address, state }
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

fn serve(mut stream: &TcpStream, folder: PathBuf, state: &Mutex<(Manner, Vec<String>)>) {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let request: Vec<String> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
    let Some(path) = request.first().and_then(|line| line.split(' ').nth(1)) else { return };
    let (manner, count) = {
        let state = &mut *state.lock().unwrap();
        state.1.push(request.join("\n"));
        (state.0, state.1.len())
    };
    let range = request.iter().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
    let (status, header, body) = match (manner, std::fs::read(folder.join(&path[1..])), range) {
        (Manner::Silent, ..) => return drop(lines.next()),
        (Manner::Refuses, ..) => (403, String::new(), request.join("\n").into_bytes()),
        (Manner::Throttles, ..) if count % 2 == 1 => (503, String::new(), Vec::new()),
        _ if !request[0].starts_with("GET") => (405, String::new(), Vec::new()),
        (_, Err(_), _) => (404, String::new(), Vec::new()),
        (Manner::IgnoresRange, Ok(all), _) | (_, Ok(all), None) => (200, String::new(), all),
        (_, Ok(all), Some((first, last))) => {
            let first = first.parse::<usize>().unwrap() + usize::from(manner == Manner::OtherRange);
            let last = last.parse::<usize>().unwrap().min(all.len() - 1);
            let header = format!("Content-Range: bytes {first}-{last}/{}\r\n", all.len());
            (206, header, all[first..=last].to_vec())
        }
    };
    let len = body.len();
    let head = format!(
        "HTTP/1.1 {status} -\r\nConnection: close\r\n{header}Content-Length: {len}\r\n\r\n"
    );
    let sent = if manner == Manner::CutsShort { len / 2 } else { len };
    let _ = stream.write_all(&[head.as_bytes(), &body[..sent]].concat());
}

fn open(options: BucketOptions) -> regionstore::Result<Database> {
    Database::open_read_only(&Bucket::new(options)?)
}

#[test]
fn a_static_host_serves_a_world_whatever_it_makes_of_ranges() {
    let folder = tempfile::tempdir().unwrap();
    let (world, server) = (world_at(&folder.path().join("world")), Server::of(folder.path()));
    world.backup_to_bucket(&Bucket::new(&file_url(&folder.path().join("site"))).unwrap()).unwrap();
    assert_same_with_history(&open(server.uncached("site/")).unwrap(), &world);
    for manner in [Manner::IgnoresRange, Manner::OtherRange, Manner::Throttles] {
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
    for manner in [Manner::Silent, Manner::CutsShort, Manner::Refuses] {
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
