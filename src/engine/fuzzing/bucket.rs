//! A bucket whose objects a fuzzer can change.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;

use super::Disk;
use crate::engine::remote::link::Link;
use crate::engine::remote::store::{
    Action, Answer, Condition, Fault, Reply, Request, Store, Version,
};
use crate::engine::remote::{Host, Keys};
use crate::{Bucket, Database, Options, Result};

/// An object store in memory, for one client at a time.
#[derive(Default)]
pub struct Objects {
    objects: Mutex<BTreeMap<String, Vec<u8>>>,
    draws: AtomicU64,
}

impl Objects {
    /// One that has these names and contents.
    pub fn with(files: Vec<(String, Vec<u8>)>) -> Arc<Self> {
        let draws = AtomicU64::new((files.len() as u64) << 32);
        Arc::new(Self { objects: Mutex::new(files.into_iter().collect()), draws })
    }

    /// Its names and contents.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        self.objects.lock().clone().into_iter().collect()
    }

    /// A handle that has nothing cached.
    pub fn bucket(self: &Arc<Self>) -> Bucket {
        Bucket::on(Host::new(
            &Link::new(self.clone(), "fuzz://world", Duration::from_secs(60)),
            Keys::default(),
            None,
        ))
    }

    fn answer(&self, Request { name, action }: Request) -> Answer {
        let objects = &mut *self.objects.lock();
        let all = objects.get(&name).ok_or(Fault::Missing);
        let got = |all: &Vec<u8>, bytes: &[u8]| Reply {
            bytes: bytes.into(),
            whole_len: all.len() as u64,
            ..Reply::default()
        };
        match action {
            Action::Get(_) | Action::GetPastCaches => all.map(|all| got(all, all)),
            Action::GetRange(range) => all.and_then(|all| {
                Ok(got(
                    all,
                    all.get(range.start as usize..range.end as usize).ok_or(Fault::WrongRange)?,
                ))
            }),
            Action::Put(_, Condition::IfAbsent) if all.is_ok() => Err(Fault::Conflict),
            Action::Put(_, Condition::IfStill(was)) if was != Version::default() => {
                Err(Fault::Conflict)
            }
            Action::Put(bytes, _) => {
                objects.insert(name, bytes.to_vec());
                Ok(Reply::default())
            }
            Action::List => {
                let below = objects.iter().filter(|it| it.0.starts_with(&format!("{name}/")));
                let listed =
                    below.map(|(name, bytes)| (name.clone(), bytes.len() as u64)).collect();
                Ok(Reply { listed, ..Reply::default() })
            }
            Action::ListHidden | Action::DeleteHidden(_) => Err(Fault::Unsupported),
            Action::Delete => objects.remove(&name).map(|_| Reply::default()).ok_or(Fault::Missing),
        }
    }
}

impl Store for Objects {
    fn send(&self, requests: Vec<Request>, _: Duration) -> Vec<Answer> {
        requests.into_iter().map(|request| self.answer(request)).collect()
    }

    fn pause(&self, _: Duration) {}

    fn random(&self) -> u64 {
        crate::engine::format::checksum::hash(&self.draws.fetch_add(1, Relaxed).to_le_bytes())
    }
}

impl Disk {
    /// As [`Options::open_over_bucket`].
    pub fn open_over_bucket(
        &self,
        options: &Options,
        path: &str,
        bucket: &Bucket,
    ) -> Result<Database> {
        options.open_over_bucket_on(self.0.clone(), Path::new(path), bucket)
    }
}
