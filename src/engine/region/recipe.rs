//! How a layer's records are compressed in a new file.

use std::sync::Arc;

use super::{Located, Region, sample};
use crate::engine::codec::training::{self, Effort};
use crate::engine::codec::{Encoder, Form};
use crate::engine::error::Result;
use crate::engine::format::FileId;
use crate::engine::format::layer::LayerSpec;
use crate::engine::parallel::Threads;

/// A dense layer is taken to have no grids if none of so many chunks has.
const CHUNKS_TO_RECOGNISE: usize = 64;

#[derive(Default)]
pub(crate) struct Recipe {
    dictionary: Option<Vec<u8>>,
    /// The file whose packed records fit as they are, and where those end.
    kept: Option<(FileId, u64)>,
}

impl Recipe {
    /// That of `region`, whose packed records are then not compressed again.
    pub(crate) fn keeping(region: &Arc<Region>, spec: &LayerSpec) -> Result<Self> {
        let dictionary = region.dictionary(spec.id)?.map(|dictionary| dictionary.bytes().to_vec());
        let kept = Some((region.reader.id(), region.carried()));
        Ok(Self { dictionary, kept })
    }

    /// Chooses a dictionary for `chunks()`, of which each of `files` will need a copy.
    pub(crate) fn train<I: Iterator<Item = Result<Located>>>(
        (spec, files): (&LayerSpec, u64),
        chunks: impl Fn() -> I,
        (effort, threads): (Effort, Threads),
        go_on: &(dyn Fn() -> Result<()> + Sync),
    ) -> Result<Self> {
        let (form, plain) = (Form::of(spec), Encoder::new(1));
        let has_grid = |chunk: Located| {
            chunk.read().is_ok_and(|raw| {
                form.remainder(&raw, &plain).is_some_and(|remainder| remainder.len() < raw.len())
            })
        };
        let has_grids = spec.dense && chunks().take(CHUNKS_TO_RECOGNISE).flatten().any(has_grid);
        let (effort, form) =
            if has_grids { (effort.for_remainders(), form) } else { (effort, Form::Zstd) };
        let sample = sample::draw(chunks, (effort.sample_bytes, form))?;
        let records = sample.records / files.max(1);
        let dictionary = training::choose(&sample.payloads, records, effort, threads, go_on)?;
        Ok(Self { dictionary, kept: None })
    }

    pub(crate) fn has_dictionary(&self) -> bool {
        self.dictionary.is_some()
    }

    /// Short of memory, zstd refuses the dictionary, and the encoder then has none.
    pub(crate) fn encoder(&self, spec: &LayerSpec, effort: Effort) -> Encoder {
        let level = effort.level;
        let trained = self.dictionary.as_ref().and_then(|it| Encoder::with_dictionary(level, it));
        trained.unwrap_or_else(|| Encoder::new(level)).in_form(Form::of(spec))
    }

    pub(super) fn keeps(&self, chunk: &Located) -> bool {
        let (file, offset) = (chunk.region.reader.id(), chunk.stored.record.offset);
        self.kept.is_some_and(|(kept, end)| file == kept && offset < end)
    }
}
