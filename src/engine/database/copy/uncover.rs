//! Restoring in an overlay: where the base has what is wanted, it is uncovered rather than copied.
//! A copy would hide later patches, and clash with them.

use std::sync::Arc;

use crate::engine::database::Transaction;
use crate::engine::database::read::selection::Part;
use crate::engine::database::read::table::Table;
use crate::engine::error::{Result, unless_damaged};
use crate::engine::format::LayerId;
use crate::engine::format::key::Key;
use crate::engine::format::layer::LayerSpec;
use crate::engine::format::range::KeyRange;
use crate::engine::format::span::Span;
use crate::engine::view::base::{self, Base};
use crate::engine::view::diff::{self, Comparison, Source};
use crate::engine::view::{Found, View};

/// How a key of an overlay gets what is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    /// It shows that already, from the base and with another time.
    Nothing,
    /// The overlay's change has been taken back.
    Uncovered,
    /// The caller is to write it.
    Copy,
}

/// One layer of an overlay that is being restored.
pub(super) struct Uncovering {
    /// As it will be after the commit.
    base: Arc<Base>,
    live: LayerId,
    from: Option<Source>,
    /// Whether `from` is a state of this overlay.
    is_from_itself: bool,
    /// Whether the base's layer was hidden, and the overlay's now starts again from it.
    pub(super) starts_from_base: bool,
}

impl Uncovering {
    /// `None` if `now` is no overlay. A dropped layer of the base comes back if all of it is
    /// selected and the source has it, without having dropped it too.
    pub(super) fn begin(
        tx: &mut Transaction<'_>,
        now: &View,
        live: &LayerSpec,
        part: &Part<2>,
    ) -> Result<Option<Self>> {
        let Some(mut base) = now.base.clone() else { return Ok(None) };
        let from = part.tables[1].as_ref().map(|it| Source { view: it.view(), layer: it.spec.id });
        let hiding = |view: &View| {
            base::hiding(&view.layers()).find(|marks| marks.name == live.name).map(|it| it.id)
        };
        let hidden_by = hiding(now).filter(|_| {
            part.span.covers(&KeyRange::all())
                && from.as_ref().is_some_and(|from| hiding(&from.view).is_none())
        });
        if let Some(marks) = hidden_by {
            tx.declare(live.id)?;
            let ours = tx.draft(|draft| {
                draft.drop_layer(marks);
                draft.clear_layer(live.id).map(|()| draft.catalog.user_specs())
            })?;
            base = Base::new(base.view.clone(), ours, base.touched.clone());
        }
        let is_from_itself =
            from.as_ref().is_some_and(|from| from.view.id().database == now.id().database);
        let starts_from_base = hidden_by.is_some();
        Ok(Some(Self { base, live: live.id, from, is_from_itself, starts_from_base }))
    }

    pub(super) fn table_of_base(&self, tx: &Transaction<'_>) -> Option<Table> {
        Some(Table::new(tx.engine, self.base.spec_under(self.live)?, Some(&self.base.view)))
    }

    /// Takes back the change under `key` if the base has what is `wanted`. Otherwise it
    /// marks the key for the change that is to follow.
    pub(super) fn uncover_or_mark(
        &self,
        tx: &mut Transaction<'_>,
        key: &Key,
        wanted: Option<&Found>,
    ) -> Result<Way> {
        if unless_damaged(self.base_has(key, wanted))? == Some(true) {
            if !tx.may_have_changed(self.live, key) {
                return Ok(Way::Nothing);
            }
            return tx.unset(self.live, key).map(|()| Way::Uncovered);
        }
        // Until the commit, the transaction itself takes the layer for hidden.
        if self.starts_from_base {
            tx.mark(&self.base, self.live, key, wanted.is_none())?;
        }
        Ok(Way::Copy)
    }

    /// Takes back removals that hide nothing, and so show in no comparison.
    pub(super) fn drop_idle_marks(
        &self,
        tx: &mut Transaction<'_>,
        now: &View,
        span: &Span,
    ) -> Result<()> {
        let is_idle = |key: &Key| -> Result<bool> {
            let wanted = self.from.as_ref().map_or(Ok(None), |it| it.view.find(it.layer, key))?;
            Ok(wanted.is_none() && self.base_has(key, None)?)
        };
        for step in now.changes(self.live, span) {
            if let Some((key, own)) = unless_damaged(step.map_err(Into::into))?
                && own.chunk.is_none()
                && unless_damaged(is_idle(&key))? == Some(true)
            {
                tx.unset(self.live, &key)?;
            }
        }
        Ok(())
    }

    fn base_has(&self, key: &Key, wanted: Option<&Found>) -> Result<bool> {
        let Some(theirs) = self.base.under(self.live) else { return Ok(false) };
        // What was the overlay's own stays so, which takes no request to a bucket.
        if let Some(from) = self.from.as_ref().filter(|_| self.is_from_itself)
            && from.view.own(from.layer, key)?.is_some()
        {
            return Ok(false);
        }
        match (self.base.view.find(theirs, key)?, wanted.zip(self.from.as_ref())) {
            (Some(found), Some((wanted, from))) => diff::is_same(
                [found.hit(), wanted.hit()],
                [theirs, from.layer],
                // A map that is baked again has other times throughout.
                Comparison { ignores_time: true, ..Comparison::default() },
            ),
            (found, wanted) => Ok(found.is_none() && wanted.is_none()),
        }
    }
}
