//! Real stores: those on the network through the crate `object_store`, and local folders.
//!
//! Requests run on threads of our own, so a caller may be a plain thread or inside any runtime.

mod address;
mod clouds;
mod fault;
mod folder;
mod profile;
mod round;
mod settings;
mod tls;
mod transport;
mod versions;

use std::ops::Range;
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

pub(crate) use address::Address;
use futures_util::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{
    Attribute, GetOptions, ObjectStore, ObjectStoreExt, PutMode, PutOptions, UpdateVersion,
};
use round::Round;
pub(crate) use settings::Login;
use tokio::runtime::Runtime;
use transport::{Exchange, Freshness};
use versions::Versions;

use super::store::{Action, Answer, Condition, Fault, Reply, Request, Store, Version};
use crate::engine::storage::Storage;

/// Requests of one call that are under way at once.
const SIDE_BY_SIDE: usize = 64;
const THREADS: usize = 2;

/// A store, and how we get in.
struct Service {
    store: Box<dyn ObjectStore>,
    /// What to check if it denies access.
    advice: String,
    /// Whether we get in without keys, as anyone can.
    is_public: bool,
    kind: Kind,
}

enum Kind {
    S3(Versions),
    /// Its requests are not signed, so a query may be added to them.
    Web,
    Other,
}

#[derive(Clone)]
pub(crate) struct Client {
    service: Arc<Service>,
    prefix: Path,
}

fn runtime() -> Result<&'static Runtime, Fault> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let runtime = RUNTIME.get_or_init(|| {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(THREADS).thread_name("regionstore-net").enable_all().build()
    });
    runtime.as_ref().map_err(|error| Fault::Failed(format!("cannot start a thread: {error}")))
}

impl Store for Client {
    fn send(&self, requests: Vec<Request>, patience: Duration) -> Vec<Answer> {
        let (client, count, (sender, receiver)) = (self.clone(), requests.len(), mpsc::channel());
        let round = Round::new(patience);
        let answers = futures_util::stream::iter(requests).enumerate().map(move |(at, request)| {
            let (client, round) = (client.clone(), round.clone());
            async move { (at, round.unless_stalled(client.answer(request, &round)).await) }
        });
        let answered = runtime().and_then(|runtime| {
            let all = answers.buffer_unordered(SIDE_BY_SIDE).collect::<Vec<_>>();
            runtime.spawn(async move { sender.send(all.await) });
            receiver.recv().map_err(|_| Fault::Refused("the store's client has panicked".into()))
        });
        match answered {
            Ok(mut answers) => {
                answers.sort_unstable_by_key(|(at, _)| *at);
                answers.into_iter().map(|(_, answer)| answer).collect()
            }
            Err(fault) => (0..count).map(|_| Err(fault.clone())).collect(),
        }
    }

    fn pause(&self, time: Duration) {
        std::thread::sleep(time);
    }

    fn random(&self) -> u64 {
        Storage::os(false).random()
    }

    fn for_copies(&self, storage: Storage) -> Storage {
        if self.service.is_public { storage } else { storage.private() }
    }
}

impl Client {
    pub(crate) fn in_memory() -> Self {
        let store = Box::new(object_store::memory::InMemory::new());
        let service = Service { store, advice: String::new(), is_public: true, kind: Kind::Other };
        Self { service: Arc::new(service), prefix: Path::default() }
    }

    async fn answer(&self, request: Request, round: &Arc<Round>) -> Answer {
        let name = Path::parse(&request.name).map_err(|_| Fault::Missing)?;
        let path: Path = self.prefix.parts().chain(name.parts()).collect();
        if matches!((&request.action, &self.service.kind), (Action::GetPastCaches, Kind::Web)) {
            let exchange = Exchange::new(round, &request, Freshness::NewQuery(self.random()));
            // Not every host ignores a query.
            if let Ok(reply) = self.exchange(&path, &request, exchange).await {
                return Ok(reply);
            }
        }
        let freshness = if request.may_change() { Freshness::Checked } else { Freshness::Any };
        self.exchange(&path, &request, Exchange::new(round, &request, freshness)).await
    }

    async fn exchange(&self, path: &Path, request: &Request, exchange: Arc<Exchange>) -> Answer {
        let outcome = exchange.clone().during(self.perform(path, request)).await;
        let heard = exchange.take_heard();
        if let (Kind::S3(versions), Some(Ok(heard))) = (&self.service.kind, &heard) {
            versions.notice(heard);
        }
        match (outcome, heard) {
            (Ok(reply), Some(Ok(heard))) => {
                Ok(Reply { is_cached: heard.is_cached(), is_hidden: heard.is_hidden(), ..reply })
            }
            (Ok(reply), _) => Ok(reply),
            (Err(_), Some(Err(fault))) => Err(fault),
            (Err(error), heard) => {
                Err(fault::of(&error, heard.and_then(Result::ok), request, &self.service.advice))
            }
        }
    }

    async fn perform(&self, path: &Path, request: &Request) -> object_store::Result<Reply> {
        let Service { store, kind, .. } = &*self.service;
        match (&request.action, kind) {
            (Action::Get(_) | Action::GetPastCaches, _) => self.get(path, None).await,
            (Action::GetRange(range), _) => self.get(path, Some(range.clone())).await,
            (Action::Put(bytes, condition), _) => {
                let mut options = PutOptions::from(mode(condition)?);
                if request.may_change() {
                    options.attributes.insert(Attribute::CacheControl, "no-cache".into());
                }
                store.put_opts(path, bytes.to_vec().into(), options).await.map(|_| Reply::default())
            }
            (Action::List, _) => {
                let listed = store.list(Some(path)).try_filter_map(async |meta| {
                    Ok(self.name_of(&meta.location).map(|name| (name, meta.size)))
                });
                Ok(Reply { listed: listed.try_collect().await?, ..Reply::default() })
            }
            (Action::Delete, _) => store.delete(path).await.map(|()| Reply::default()),
            (Action::ListHidden, Kind::S3(versions)) => {
                let hidden = versions.hidden(path, |path| self.name_of(path)).await?;
                Ok(Reply { hidden, ..Reply::default() })
            }
            (Action::DeleteHidden(id), Kind::S3(versions)) => {
                versions.delete(path, id).await.map(|()| Reply::default())
            }
            (Action::ListHidden | Action::DeleteHidden(_), _) => Err(fault::unsupported()),
        }
    }

    fn name_of(&self, path: &Path) -> Option<String> {
        Some(Path::from_iter(path.prefix_match(&self.prefix)?).to_string())
    }

    async fn get(&self, path: &Path, range: Option<Range<u64>>) -> object_store::Result<Reply> {
        let options = GetOptions { range: range.map(Into::into), ..GetOptions::default() };
        let got = self.service.store.get_opts(path, options).await?;
        let (meta, bytes) = (got.meta.clone(), got.bytes().await?.into());
        let version = Version { tag: meta.e_tag, generation: meta.version };
        Ok(Reply { bytes, whole_len: meta.size, version, ..Reply::default() })
    }
}

fn mode(condition: &Condition) -> object_store::Result<PutMode> {
    match condition.clone() {
        Condition::Always => Ok(PutMode::Overwrite),
        Condition::IfAbsent => Ok(PutMode::Create),
        Condition::IfStill(Version { tag: None, .. }) => Err(fault::unsupported()),
        Condition::IfStill(Version { tag, generation }) => {
            Ok(PutMode::Update(UpdateVersion { e_tag: tag, version: generation }))
        }
    }
}
