//! Keeps the block ids in an overlay's own edits in step with those of its base.
//!
//! One list of names serves the edits of both. A patch may give the base other ids, so the overlay
//! keeps the list that its own edits were made with, and renumbers them when the two disagree.

use super::manifest::Manifest;
use super::{VoxelError, edits};
use crate::{Database, Layer, Transaction};

pub(super) struct OwnIds {
    /// Of the value that has the manifest as the overlay last used it.
    name: String,
    stored: Option<Manifest>,
}

impl OwnIds {
    /// `None` without a base that can be patched. Over a bucket, two lists that disagree clash.
    pub fn of(db: &Database, edits: &Layer, name: String) -> Result<Option<Self>, VoxelError> {
        if !db.is_overlay() || edits.is_remote() {
            return Ok(None);
        }
        Ok(Some(Self { stored: Manifest::get(&db.values().own(), &name)?, name }))
    }

    pub fn are(&self, manifest: &Manifest) -> bool {
        self.stored.as_ref().is_some_and(|own| own.block_names == manifest.block_names)
    }

    pub fn put(&self, tx: &mut Transaction, manifest: &Manifest) -> crate::Result<()> {
        manifest.put(tx, &self.name)
    }

    /// Makes `manifest`, the value called `name`, fit the edits of the base and of the overlay.
    pub fn follow_base(
        &self,
        db: &Database,
        layer: &Layer,
        (name, manifest): (&str, &mut Manifest),
    ) -> Result<(), VoxelError> {
        let base = db.base().map(|base| Manifest::get(&base.values(), name)).transpose()?;
        let Some(mut names) = base.flatten().map(|base| base.block_names) else { return Ok(()) };
        let own = self.stored.as_ref().unwrap_or(manifest).clone();
        // Air is id 0 under any name.
        names.splice(..names.len().min(1), own.block_names.first().cloned());
        let mut id_of = |name: &String| {
            names.iter().position(|known| known == name).unwrap_or_else(|| {
                names.push(name.clone());
                names.len() - 1
            })
        };
        let ids: Vec<usize> = own.block_names.iter().map(&mut id_of).collect();
        manifest.block_names = names;
        if ids.iter().copied().eq(0..ids.len()) {
            return Ok(());
        }
        let mut tx = db.write()?;
        for entry in layer.own().iter() {
            let (entry, shape) = (entry?, own.shape());
            let position = entry.position();
            let renumber = |(index, id): (u32, u16)| {
                let id = ids.get(usize::from(id)).and_then(|&id| u16::try_from(id).ok());
                let cause = || "a block id has no name".to_owned();
                Ok((index, id.ok_or_else(|| VoxelError::BadEdits { position, cause: cause() })?))
            };
            let old = edits::decode(position, &entry.read()?, shape)?;
            let new = old.into_iter().map(renumber).collect::<Result<Vec<_>, VoxelError>>()?;
            edits::store(&mut tx, layer, position, shape, new)?;
        }
        manifest.put(&mut tx, name)?;
        self.put(&mut tx, &Manifest { block_names: manifest.block_names.clone(), ..own })?;
        Ok(tx.commit()?)
    }
}
