//! What goes wrong, as a message.

use bevy_ecs::prelude::*;
use regionstore::typed::TypedError;

use crate::SaveKey;

/// Something could not be loaded or saved. The game goes on, and the failure is logged too.
#[derive(Message, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreFailure {
    /// A chunk, component or resource could not be read or generated. What is stored is never saved
    /// over. The chunk gets no entity, the entity loses that component, and the resource stays as it
    /// was.
    #[error(transparent)]
    Load(TypedError),

    /// Saving has begun to fail, or fails for another reason now. The changes are kept and tried
    /// again, and [`Store::trouble`](crate::Store::trouble) says whether that still lasts.
    #[error("not saved yet: {0}")]
    Save(TypedError),

    /// A change could not be encoded, and all others were saved without it. It is tried again when it
    /// next changes.
    #[error("saved without one change: {0}")]
    Skipped(regionstore::Error),

    /// Something else, such as a restore, has written a chunk in the frame in which its entity changed.
    /// What was written stands.
    #[error("this frame's change to {0} is lost, since something else has written it")]
    Overwritten(regionstore::Address),

    /// Sealing or an automatic checkpoint has failed in the background. No frame is lost by that.
    #[error(transparent)]
    Background(regionstore::Error),

    /// Another entity has this one's key, so this one is neither loaded nor saved.
    #[error("{entity} is not saved, since another entity has the key {:?}", key.as_str())]
    #[non_exhaustive]
    KeyTaken {
        /// The entity that came later.
        entity: Entity,
        /// The key of both.
        key: SaveKey,
    },
}

impl StoreFailure {
    pub(crate) fn send(self, world: &mut World) {
        log::error!("{self}");
        world.write_message(self);
    }
}
