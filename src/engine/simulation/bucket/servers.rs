//! Servers append to shared chunks through a store that fails at random. No append is lost, and none
//! lands twice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;

use super::store::{Cloud, Connection, Trouble};
use super::{backed_up_to, content, kit, overlay};
use crate::engine::storage::simulated::Simulated;
use crate::{Bucket, Database, ErrorKind, Position, Result, Selection};

type Token = [u8; 4];

struct Server {
    disk: Simulated,
    bucket: Bucket,
    connection: Arc<Connection>,
    db: Option<Database>,
    /// What it has appended and does not know to be published.
    pending: BTreeMap<Position, Vec<Token>>,
}

impl Server {
    fn new(cloud: &Cloud, seed: u64) -> Self {
        let ((bucket, connection), mut rng) = (cloud.connect(), Rng::with_seed(seed));
        let mut outage = 0;
        connection.script(move |_, _| {
            use Trouble::{Down, IgnoresRange, Late, LostReply, Shifted, Short};
            outage = if rng.u8(..100) == 0 { 15 } else { outage - 1 };
            let troubles = [Down, LostReply, Late, Short, Shifted, IgnoresRange];
            if outage > 0 { Down } else { *troubles.get(rng.usize(..30)).unwrap_or(&Trouble::None) }
        });
        Self { disk: Simulated::new(seed), bucket, connection, db: None, pending: BTreeMap::new() }
    }

    fn db(&mut self) -> Result<Database> {
        let db = self.db.take().map_or_else(|| overlay(&self.disk, &self.bucket), Ok)?;
        Ok(self.db.insert(db).clone())
    }

    fn append(&mut self, position: Position, token: Token) -> Result<()> {
        let db = self.db()?;
        let (log, mut tx) = (db.layer("log")?, db.write()?);
        let old = tx.get(&log, position)?;
        tx.put(&log, position, [old.as_deref().unwrap_or_default(), &token].concat())?;
        tx.commit().map(|()| self.pending.entry(position).or_default().push(token))
    }

    /// Takes the bucket's side of each clash, and appends its own again.
    fn resolve(&mut self, reader: &Bucket) -> Result<()> {
        let db = self.db()?;
        db.follow()?;
        let (log, theirs) = (db.layer("log")?, Database::open_read_only(reader)?);
        for position in db.clashes()?.iter().filter_map(|address| address.position()) {
            let mut bytes = theirs.layer("log")?.get(position)?.unwrap().to_vec();
            for token in &self.pending[&position] {
                if !bytes.chunks(4).any(|there| there == token) {
                    bytes.extend(token);
                }
            }
            db.keep_own(&Selection::positions([position]))?;
            kit::put_all(&db, &log, [(position, bytes)]);
        }
        Ok(())
    }

    fn publish(&mut self, reader: &Bucket) -> Result<()> {
        match self.db()?.publish() {
            Err(error) if error.kind() == ErrorKind::Clash => self.resolve(reader),
            outcome => outcome.map(|_| self.pending.clear()),
        }
    }
}

#[test]
fn no_append_is_lost_whatever_the_store_does() {
    let clouds = [Cloud::default(), Cloud::default().with_password("every other seed")];
    let starts = clouds.map(|cloud| backed_up_to(cloud, 3, 40).0);
    for seed in 0..kit::rounds("REGIONSTORE_BUCKET_SEEDS", 4) {
        let start = &starts[seed as usize % 2];
        let (cloud, mut rng, mut tokens) = (start.copy(), Rng::with_seed(seed), BTreeSet::new());
        let mut servers = [0, 1, 2].map(|index| Server::new(&cloud, seed * 3 + index));
        for step in 0..300u32 {
            let server = &mut servers[rng.usize(..3)];
            let outcome = match rng.u8(..20) {
                0..9 => server
                    .append([rng.i32(0..12), 0, 0], step.to_le_bytes())
                    .map(|()| assert!(tokens.insert(step.to_le_bytes().to_vec()))),
                9..15 => server.publish(&cloud.bucket()),
                15 => server.db().and_then(|db| db.follow()).map(drop),
                16 => server.bucket.collect_garbage(rng.u64(1..4)).map(drop),
                17 => {
                    server.disk = server.disk.after_power_cut(server.disk.steps(), &mut rng);
                    server.db = None;
                    Ok(())
                }
                18 => server.db().and_then(|db| db.seal()),
                _ => {
                    cloud.deliver();
                    Ok(())
                }
            };
            let is_expected = |kind| matches!(kind, ErrorKind::Unavailable | ErrorKind::Expired);
            assert!(
                outcome.as_ref().err().is_none_or(|it| is_expected(it.kind())),
                "{seed}: {outcome:?}"
            );
        }
        for server in &mut servers {
            server.connection.always(Trouble::None);
            (0..2).for_each(|_| server.publish(&cloud.bucket()).unwrap());
        }
        cloud.deliver();
        let found = content(&cloud);
        let logs = found.iter().filter(|(address, _)| address.to_string().contains("log"));
        let mut found: Vec<_> =
            logs.flat_map(|(_, (bytes, _))| bytes.chunks(4).map(Vec::from)).collect();
        found.sort();
        assert_eq!(found, Vec::from_iter(tokens), "seed {seed}");
    }
}
