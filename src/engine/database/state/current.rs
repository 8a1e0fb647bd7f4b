//! The view that readers see, which changes in single steps.

use std::sync::Arc;

use arc_swap::{ArcSwap, Guard};
use parking_lot::Mutex;

use crate::engine::region::Region;
use crate::engine::view::View;

pub(in crate::engine::database) struct Current {
    view: ArcSwap<View>,
    /// Taken by those who change it, never by readers.
    publishing: Mutex<()>,
}

impl Current {
    pub(super) fn new(view: Arc<View>) -> Self {
        Self { view: ArcSwap::new(view), publishing: Mutex::default() }
    }

    /// For one short read.
    #[inline(always)]
    pub(in crate::engine::database) fn load(&self) -> Guard<Arc<View>> {
        self.view.load()
    }

    pub(in crate::engine::database) fn view(&self) -> Arc<View> {
        self.view.load_full()
    }

    /// The last commit as its files have it, which leaves out an overlay's base, and what has been
    /// published to a bucket.
    pub(in crate::engine::database) fn committed(&self) -> Arc<View> {
        let view = self.view();
        view.remote.as_ref().map_or_else(|| view.clone().alone(), |remote| remote.backed_up())
    }

    /// That commit for reading all of it. In a bucket it bypasses the caches, and the whole world
    /// comes with it.
    pub(in crate::engine::database) fn afresh(&self) -> (Arc<View>, Option<Arc<View>>) {
        let world = self.view().remote.as_ref().map(|remote| remote.afresh());
        let remote = world.as_ref().and_then(|world| world.remote.as_ref());
        (remote.map_or_else(|| self.committed(), |remote| remote.backed_up()), world)
    }

    /// The last commit as readers see it.
    pub(in crate::engine::database) fn world(&self) -> Arc<View> {
        self.view().committed()
    }

    /// One of this database's commits as readers see it.
    pub(in crate::engine::database) fn over_base(&self, view: Arc<View>) -> Arc<View> {
        let now = self.view();
        let base = now.base.as_ref().filter(|_| now.head.catalog.base.is_some());
        view.over_base(base.map(|base| &base.view))
    }

    pub(in crate::engine::database) fn head(&self) -> Arc<Region> {
        self.load().head.clone()
    }

    /// Gives the view that it replaces, so that the caller can drop that outside its locks.
    pub(in crate::engine::database) fn publish(&self, change: impl FnOnce(&mut View)) -> Arc<View> {
        let _one_at_a_time = self.publishing.lock();
        let mut view = View::clone(&self.load());
        change(&mut view);
        view.shelf = view.shelf.following(&view.head);
        view.base = view.base.as_ref().map(|base| base.following(&view));
        self.view.swap(Arc::new(view))
    }
}
