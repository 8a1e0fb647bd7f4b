//! An object store whose every request can be made to go wrong.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;

use crate::Bucket;
use crate::engine::remote::cache::DiskCache;
use crate::engine::remote::encryption::Password;
use crate::engine::remote::link::Link;
use crate::engine::remote::store::{
    Action, Answer, Condition, Fault, Reply, Request, Store, Version,
};
use crate::engine::remote::{Host, Keys};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    None,
    /// It fails and does nothing: an outage, or throttling.
    Down,
    Refused,
    /// It takes effect, and reports failure.
    LostReply,
    /// It reports failure, and takes effect with [`Cloud::deliver`].
    Late,
    Short,
    /// Other bytes than those asked for, without a word.
    Shifted,
    IgnoresRange,
    IgnoresCondition,
}

#[derive(Clone, Default)]
struct Stored {
    objects: BTreeMap<String, Vec<u8>>,
    late: Vec<Request>,
    connections: u64,
}

/// What all connections share, and the password with which this makes them.
#[derive(Clone, Default)]
pub struct Cloud(Arc<Mutex<Stored>>, Option<&'static str>);

/// Given each request and how many came before it. It may act through other connections.
type Script = Box<dyn FnMut(usize, &Request) -> Trouble + Send>;

pub struct Connection {
    cloud: Cloud,
    script: Mutex<(usize, Script)>,
    rng: Mutex<Rng>,
}

impl Cloud {
    pub fn copy(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().clone())), self.1)
    }

    pub fn with_password(&self, password: &'static str) -> Self {
        Self(self.0.clone(), Some(password))
    }

    pub fn without_password(&self) -> Self {
        Self(self.0.clone(), None)
    }

    fn keys(&self) -> Keys {
        self.1.map(|password| Password::new(password).unwrap().into()).unwrap_or_default()
    }

    pub fn connect_with(&self, cache: Option<DiskCache>) -> (Bucket, Arc<Connection>) {
        let stored = &mut *self.0.lock();
        stored.connections += 1;
        let connection = Arc::new(Connection {
            cloud: self.clone(),
            script: Mutex::new((0, Box::new(|_, _| Trouble::None))),
            rng: Mutex::new(Rng::with_seed(stored.connections)),
        });
        let link = Link::new(connection.clone(), "sim://world", Duration::from_secs(3600));
        (Bucket::on(Host::new(&link, self.keys(), cache)), connection)
    }

    pub fn connect(&self) -> (Bucket, Arc<Connection>) {
        self.connect_with(None)
    }

    /// One that has nothing cached, and no trouble.
    pub fn bucket(&self) -> Bucket {
        self.connect().0
    }

    pub fn edit<T>(&self, change: impl FnOnce(&mut BTreeMap<String, Vec<u8>>) -> T) -> T {
        change(&mut self.0.lock().objects)
    }

    pub fn len(&self) -> usize {
        self.edit(|objects| objects.values().map(Vec::len).sum())
    }

    pub fn published_runs(&self) -> usize {
        let link = Link::new(self.connect().1, "sim://world", Duration::from_secs(3600));
        Host::new(&link, self.keys(), None).root().unwrap().runs.len()
    }

    /// Lets the late requests arrive.
    pub fn deliver(&self) {
        let late = std::mem::take(&mut self.0.lock().late);
        late.iter().for_each(|request| drop(self.answer(request, Trouble::None)));
    }

    fn answer(&self, request: &Request, trouble: Trouble) -> Answer {
        let Stored { objects, late, .. } = &mut *self.0.lock();
        // As S3's, it depends on the content alone.
        let version = |bytes: &Vec<u8>| Version {
            tag: Some(crate::engine::format::checksum::hash(bytes).to_string()),
            generation: None,
        };
        let (name, failed) = (&request.name, Err(Fault::Failed("status 503".into())));
        let reply = match (&request.action, trouble) {
            (_, Trouble::Down) => return failed,
            (_, Trouble::Refused) => return Err(Fault::Refused("status 403".into())),
            (_, Trouble::Late) => {
                late.push(request.clone());
                return failed;
            }
            (Action::GetRange(_), Trouble::IgnoresRange) => Err(Fault::WrongRange),
            (action @ (Action::Get(_) | Action::GetPastCaches | Action::GetRange(_)), _) => {
                let all = objects.get(name).ok_or(Fault::Missing)?;
                let mut bytes = match action {
                    Action::GetRange(range) => {
                        let shift = if trouble == Trouble::Shifted { 16392 } else { 0 };
                        let rest = all.iter().cycle().skip(range.start as usize + shift);
                        rest.take(
                            (range.end.min(all.len() as u64).saturating_sub(range.start)) as usize,
                        )
                        .copied()
                        .collect()
                    }
                    _ => all.clone(),
                };
                if trouble == Trouble::Short {
                    bytes.truncate(bytes.len() / 2);
                }
                Ok(Reply {
                    bytes,
                    whole_len: all.len() as u64,
                    version: version(all),
                    ..Reply::default()
                })
            }
            (Action::Put(bytes, condition), _) => {
                let holds = match (condition, objects.get(name)) {
                    (Condition::IfAbsent, there) => there.is_none(),
                    (Condition::IfStill(was), there) => there.map(version).as_ref() == Some(was),
                    (Condition::Always, _) => true,
                };
                let lands = holds || trouble == Trouble::IgnoresCondition;
                objects.extend(lands.then(|| (name.clone(), bytes.to_vec())));
                lands.then(Reply::default).ok_or(Fault::Conflict)
            }
            (Action::List, _) => {
                let below = objects.iter().filter(|it| it.0.starts_with(&format!("{name}/")));
                let listed =
                    below.map(|(name, bytes)| (name.clone(), bytes.len() as u64)).collect();
                Ok(Reply { listed, ..Reply::default() })
            }
            (Action::ListHidden | Action::DeleteHidden(_), _) => Err(Fault::Unsupported),
            (Action::Delete, _) => {
                objects.remove(name).map(|_| Reply::default()).ok_or(Fault::Missing)
            }
        };
        if trouble == Trouble::LostReply { failed } else { reply }
    }
}

impl Connection {
    pub fn script(&self, script: impl FnMut(usize, &Request) -> Trouble + Send + 'static) {
        *self.script.lock() = (0, Box::new(script));
    }

    pub fn always(&self, trouble: Trouble) {
        self.script(move |_, _| trouble);
    }

    /// Requests since the script was set.
    pub fn requests(&self) -> usize {
        self.script.lock().0
    }
}

impl Store for Connection {
    fn send(&self, requests: Vec<Request>, _: Duration) -> Vec<Answer> {
        let answer = |request: &Request| {
            let (count, script) = &mut *self.script.lock();
            *count += 1;
            self.cloud.answer(request, script(*count - 1, request))
        };
        requests.iter().map(answer).collect()
    }

    fn pause(&self, _: Duration) {}

    fn random(&self) -> u64 {
        self.rng.lock().u64(..)
    }
}
