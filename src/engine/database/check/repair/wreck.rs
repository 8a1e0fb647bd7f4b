//! One region file, opened as far as it can be.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::catalog::Catalog;
use crate::engine::format::header::{HEADER_LEN, HEADER_USED, Identity, Role};
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::record::{CommitRef, Owner, RecordRef};
use crate::engine::format::{DatabaseId, FileId, LayerId, Version};
use crate::engine::region::open::{self, Header, Recovery};
use crate::engine::region::reader::Reader;
use crate::engine::region::{Region, heal, refuse_newer, scan};
use crate::engine::storage::{Access, File, Storage};

const UNKNOWN: DatabaseId = DatabaseId(0);
/// Far above the limit on layers, since history has one for each layer that was dropped.
const MAX_SURVEYED_LAYERS: usize = 1 << 20;

pub(super) type GoOn<'a> = &'a dyn Fn() -> Result<()>;

pub(super) struct Wreck {
    /// The newest commit that could be read, over the whole file. Its catalog may be made up.
    pub(super) region: Arc<Region>,
    /// Why that may not be the last commit.
    pub(super) doubt: Option<Error>,
    /// Whether records after its catalog may belong to later commits.
    pub(super) has_later_records: bool,
    pub(super) rebuilt_blocks: u64,
    /// All whole catalogs, oldest first, once they have been looked for.
    catalogs: Option<Vec<RecordRef>>,
}

impl Wreck {
    /// `None` if nothing in the file is ours. `named` is the id that its name gives.
    pub(super) fn open(
        storage: &Storage,
        path: &Path,
        named: Option<FileId>,
        go_on: GoOn<'_>,
    ) -> Result<Option<Self>> {
        let file = Arc::new(File::forgiving(storage.open(path, Access::Read)?));
        let len = file.len()?.max(HEADER_LEN);
        let unknown = |file: FileId| Identity {
            version: Version::CURRENT,
            role: Role::Single,
            database: UNKNOWN,
            file,
        };
        let plain = |file: &Arc<File>, identity: Identity| {
            Reader::plain(file.clone(), identity, len, path, None)
        };
        let mut is_unknown = false;
        let mut identity = match open::identity(&file, &file.read(0, HEADER_USED)?) {
            Err(error) if error.kind() == ErrorKind::Newer => return Err(error),
            Ok(identity) => identity,
            Err(_) => match named.map_or_else(
                || scan::implied_id(&plain(&file, unknown(FileId(0))), go_on),
                |id| Ok(Some(id)),
            )? {
                Some(id) => {
                    is_unknown = true;
                    unknown(id)
                }
                None => return Ok(None),
            },
        };
        let rebuilt = heal::heal(&plain(&file, identity), go_on)?.rebuilt;
        let rebuilt_blocks = rebuilt.len() as u64;
        let file = Arc::new(File::mended(file, Arc::new(rebuilt)));
        // A catalog of format 1 is too short to pass for a later one's, though not the reverse.
        if is_unknown
            && Survey::of(&plain(&file, identity), go_on)?
                .newest_commit(&plain(&file, identity))
                .commit
                .catalog
                .offset
                == 0
        {
            identity.version = Version::One;
        }
        let reader = plain(&file, identity);

        let header = Header::read(&file);
        let by_header =
            header.clone().and_then(|header| Region::at(reader.clone(), header.slot.commit));
        let recovery = header.ok().and_then(|header| header.recovery);
        refuse_newer(by_header.as_ref().map_err(Error::clone))?;
        let (region, doubt, catalogs) = match by_header {
            Ok(region) if recovery != Some(Recovery::UnreadableSlot) => {
                let doubt = recovery
                    .map(|recovery| Error::at(ErrorKind::Damaged, path, recovery.to_string()));
                let region = Arc::new(region);
                return Ok(Some(Self {
                    region,
                    doubt,
                    has_later_records: false,
                    rebuilt_blocks,
                    catalogs: None,
                }));
            }
            by_header => {
                let survey = Survey::of(&reader, go_on)?;
                let region = survey.newest_commit(&reader);
                // With a slot to say where the file ended, and nothing after that, all is well.
                let is_last = by_header.as_ref().is_ok_and(|known| {
                    known.commit.catalog == region.commit.catalog
                        && survey.last_chunk < known.commit.end
                });
                let cause =
                    "the last commit is not known for sure; using the newest that was found";
                (
                    region,
                    (!is_last).then(|| Error::at(ErrorKind::Damaged, path, cause)),
                    survey.catalogs,
                )
            }
        };
        Ok(Some(Self {
            region: Arc::new(region),
            has_later_records: doubt.is_some(),
            doubt,
            rebuilt_blocks,
            catalogs: Some(catalogs),
        }))
    }

    /// A head that has lost its header needs this to know its sealed regions.
    pub(super) fn of_database(mut self, database: DatabaseId) -> Self {
        let reader = &self.region.reader;
        if let Some(file) = reader.file().filter(|_| reader.identity().database == UNKNOWN) {
            let identity = Identity { database, ..reader.identity() };
            let reader = Reader::plain(file.clone(), identity, reader.end(), reader.path(), None);
            let catalog = self.region.catalog.clone();
            self.region = Arc::new(Region { reader, catalog, ..*self.region });
        }
        self
    }

    /// Whether its catalog was read, and not made up.
    pub(super) fn has_catalog(&self) -> bool {
        self.region.commit.catalog.offset != 0
    }

    /// The newest readable commit whose catalog lies before `offset`.
    pub(super) fn commit_before(&mut self, offset: u64, go_on: GoOn<'_>) -> Result<Option<Region>> {
        let reader = &self.region.reader;
        let catalogs = match &mut self.catalogs {
            Some(catalogs) => catalogs,
            unknown => unknown.insert(Survey::of(reader, go_on)?.catalogs),
        };
        let before = catalogs.partition_point(|catalog| catalog.offset < offset).checked_sub(1);
        Ok(before.and_then(|index| commit_at(reader, catalogs[index]).ok()))
    }
}

fn commit_at(reader: &Reader, catalog: RecordRef) -> Result<Region> {
    Region::at(reader.clone(), CommitRef { end: reader.end(), catalog })
}

/// What a scan of the whole file finds.
#[derive(Default)]
struct Survey {
    catalogs: Vec<RecordRef>,
    /// The layers that own records, each with its dictionary.
    layers: BTreeMap<LayerId, Option<RecordRef>>,
    last_chunk: u64,
}

impl Survey {
    fn of(reader: &Reader, go_on: GoOn<'_>) -> Result<Self> {
        let mut survey = Self::default();
        scan::records(reader, go_on, |at, owner| {
            let has_room = survey.layers.len() <= MAX_SURVEYED_LAYERS;
            match owner {
                Owner::Catalog => survey.catalogs.push(at),
                Owner::Dictionary(layer) if has_room => drop(survey.layers.insert(layer, Some(at))),
                Owner::Chunk { layer, .. } if has_room => {
                    survey.layers.entry(layer).or_default();
                    survey.last_chunk = at.offset;
                }
                _ => {}
            }
            Ok(())
        })?;
        for &catalog in &survey.catalogs {
            refuse_newer(commit_at(reader, catalog))?;
        }
        Ok(survey)
    }

    /// With layers added that are newer than it, or all of them if there is no catalog.
    fn newest_commit(&self, reader: &Reader) -> Region {
        let nothing = CommitRef { end: reader.end(), catalog: RecordRef { offset: 0, tag: 0 } };
        let made_up = || Region {
            reader: reader.clone(),
            catalog: Catalog::default(),
            commit: nothing,
            covered: HEADER_LEN,
        };
        let mut region = self
            .catalogs
            .iter()
            .rev()
            .find_map(|&catalog| commit_at(reader, catalog).ok())
            .unwrap_or_else(made_up);
        let last_known = region.catalog.last_layer;
        for (&id, &dictionary) in &self.layers {
            if region.catalog.layer(id).is_none()
                && id <= LayerId::LAST
                && (id.0 > last_known || id == LayerId::VALUES)
            {
                region.catalog.declare(&Arc::new(LayerSpec::plain(id, "")));
            }
            if let Some(layer) = region.catalog.layer_mut(id) {
                layer.dictionary = layer.dictionary.or(dictionary);
            }
        }
        region
    }
}
