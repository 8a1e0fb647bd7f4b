//! The threads that serve requests. They are a pool apart, so that a frame's reads never queue
//! behind sealing, and they start with the first request.

use std::path::Path;
use std::sync::OnceLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::engine::error::{Error, Result};

#[derive(Default)]
pub(in crate::engine::database) struct RequestThreads(OnceLock<ThreadPool>);

impl RequestThreads {
    pub(in crate::engine::database) fn pool(
        &self,
        threads: usize,
        path: &Path,
    ) -> Result<&ThreadPool> {
        if let Some(pool) = self.0.get() {
            return Ok(pool);
        }
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|_| "regionstore-read".into())
            // Without a handler it would end the process.
            .panic_handler(|_| log::error!("dropping a decoder or its result panicked"))
            .build()
            .map_err(|error| Error::io(path, "start a thread", std::io::Error::other(error)))?;
        Ok(self.0.get_or_init(|| pool))
    }
}
