//! Real stores, through the crate `object_store`.
//!
//! Requests run on threads of our own, so a caller may be a plain thread or inside any runtime.

mod address;
mod fault;

use std::future::Future;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

pub(crate) use address::{Address, Login};
use futures_util::StreamExt;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};
use tokio::runtime::Runtime;

use super::store::{
    Action, Answer, Condition, Fault, MAX_UNEXPECTED_LEN, Reply, Request, Store, Version,
};
use crate::engine::format::bucket::root;
use crate::engine::format::checksum;
use crate::engine::storage::{Lock, LockMode, Storage};

/// Requests of one call that are under way at once.
const SIDE_BY_SIDE: usize = 64;
const THREADS: usize = 2;

#[derive(Clone)]
pub(crate) struct Client {
    store: Arc<dyn ObjectStore>,
    prefix: Path,
    /// A local folder has no put that replaces only one version, so a lock on this file makes one.
    lock: Option<PathBuf>,
}

fn runtime() -> Result<&'static Runtime, Fault> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let runtime = RUNTIME.get_or_init(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(THREADS).thread_name("regionstore-net").enable_all().build()
    });
    runtime.as_ref().map_err(|error| Fault::Failed(format!("cannot start a thread: {error}")))
}

fn stopped() -> Fault {
    Fault::Failed("the client has stopped".into())
}

async fn in_time<T>(timeout: Duration, work: impl Future<Output = T>) -> Result<T, Fault> {
    let late = |_| Fault::Failed("no answer before the deadline".into());
    tokio::time::timeout(timeout, work).await.map_err(late)
}

impl Store for Client {
    fn send(&self, requests: Vec<Request>, timeout: Duration) -> Vec<Answer> {
        let (client, count, (sender, receiver)) = (self.clone(), requests.len(), mpsc::channel());
        let start = std::time::Instant::now();
        let answers = futures_util::stream::iter(requests).map(move |request| {
            client.clone().answer(request, timeout.saturating_sub(start.elapsed()))
        });
        let answered = runtime().and_then(|runtime| {
            runtime
                .spawn(async move { sender.send(answers.buffered(SIDE_BY_SIDE).collect().await) });
            receiver.recv().map_err(|_| stopped())
        });
        answered.unwrap_or_else(|fault| (0..count).map(|_| Err(fault.clone())).collect())
    }

    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }

    fn random(&self) -> u64 {
        Storage::os(false).random()
    }
}

impl Client {
    pub(crate) fn in_memory() -> Self {
        let store = Arc::new(object_store::memory::InMemory::new());
        Self { store, prefix: Path::default(), lock: None }
    }

    async fn answer(self, request: Request, timeout: Duration) -> Answer {
        let name = Path::parse(&request.name).map_err(|_| Fault::Missing)?;
        let (path, len): (Path, _) =
            (self.prefix.parts().chain(name.parts()).collect(), request.len());
        match request.action {
            Action::Get(_) => in_time(timeout, self.get(&path, None, len)).await?,
            Action::GetRange(range) => in_time(timeout, self.get(&path, Some(range), len)).await?,
            Action::Put(bytes, condition) => {
                in_time(timeout, self.put(&path, bytes.to_vec(), condition)).await?
            }
            Action::Delete => {
                in_time(timeout, self.store.delete(&path)).await??;
                Ok(Reply::default())
            }
            // Each of its pages has the deadline.
            Action::List => self.list(&path, timeout).await,
        }
    }

    async fn get(&self, path: &Path, range: Option<std::ops::Range<u64>>, len: u64) -> Answer {
        let is_whole = range.is_none();
        let options = GetOptions { range: range.map(Into::into), ..GetOptions::default() };
        let got = self.store.get_opts(path, options).await?;
        let (meta, promised) = (got.meta.clone(), got.range.end - got.range.start);
        if promised > len.max(MAX_UNEXPECTED_LEN) {
            return Err(Fault::WrongRange);
        }
        let bytes = Vec::from(got.bytes().await?);
        if bytes.len() as u64 != promised {
            return Err(Fault::Failed("a reply was cut short".into()));
        }
        let mut version = Version { tag: meta.e_tag, generation: meta.version };
        if self.lock.is_some() && is_whole && path.filename() == Some(root::NAME) {
            // A file's time and length can come again.
            version.tag = Some(checksum::hash(&bytes).to_string());
        }
        Ok(Reply { bytes, whole_len: meta.size, version, listed: Vec::new() })
    }

    async fn put(&self, path: &Path, bytes: Vec<u8>, condition: Condition) -> Answer {
        let mode = match (condition, &self.lock) {
            (Condition::Always, _) => PutMode::Overwrite,
            (Condition::IfAbsent, _) => PutMode::Create,
            (Condition::IfStill(Version { tag, generation }), None) => {
                PutMode::Update(UpdateVersion { e_tag: tag, version: generation })
            }
            (Condition::IfStill(version), Some(lock)) => {
                let (lock, store, path) =
                    (take_lock(lock).await?, self.store.clone(), path.clone());
                if self.get(&path, None, 0).await?.version != version {
                    return Err(Fault::Conflict);
                }
                // A task of its own, so that the lock lasts as long as the put, past a deadline too.
                let put = async move { (store.put(&path, bytes.into()).await, lock).0 };
                tokio::spawn(put).await.map_err(|_| stopped())??;
                return Ok(Reply::default());
            }
        };
        self.store.put_opts(path, bytes.into(), mode.into()).await?;
        Ok(Reply::default())
    }

    async fn list(&self, folder: &Path, timeout: Duration) -> Answer {
        let (mut found, mut listed) = (self.store.list(Some(folder)), Vec::new());
        while let Some(meta) = in_time(timeout, found.next()).await? {
            let meta = meta?;
            let name = meta.location.prefix_match(&self.prefix).map(Path::from_iter);
            listed.extend(name.map(|name| (name.to_string(), meta.size)));
        }
        Ok(Reply { listed, ..Reply::default() })
    }
}

async fn take_lock(path: &std::path::Path) -> Result<Lock, Fault> {
    loop {
        match Storage::os(false).try_lock(path, LockMode::Exclusive) {
            Ok(Some(lock)) => return Ok(lock),
            Ok(None) => tokio::time::sleep(Duration::from_millis(2)).await,
            Err(error) => return Err(Fault::Refused(error.cause().into())),
        }
    }
}
