//! Fetches blocks, and tells a store that answers wrongly from an object that has rotted.
//!
//! A range that arrives wrong is asked for again, and then the whole object is. Only what is wrong
//! in that too is passed on, for the checksums of its records to judge. What is encrypted is never
//! passed on unless it is authentic.

use super::{BlockId, Stretch};
use crate::engine::error::{Error, ErrorKind, Result};
use crate::engine::format::Flaw;
use crate::engine::format::bucket::{BLOCK_LEN, Object};
use crate::engine::remote::link::Link;
use crate::engine::remote::protection::{Opened, Protection};
use crate::engine::remote::store::{Action, Answer, Fault, MAX_UNEXPECTED_LEN, Request, Version};
use crate::engine::storage::Bytes;

/// For each try, whether it asks for the whole object.
const TRIES: [bool; 4] = [false, false, true, true];

/// A region file that lies at a URL by itself. Its blocks have no checksums, and it may change.
pub(crate) struct PlainFile {
    pub(crate) name: String,
    pub(crate) version: Version,
}

pub(super) struct Fetched {
    pub(super) id: BlockId,
    pub(super) bytes: Result<Bytes>,
    pub(super) is_sound: bool,
}

pub(super) struct Fetcher<'a> {
    pub(super) link: &'a Link,
    pub(super) protection: &'a dyn Protection,
    pub(super) plain: Option<&'a PlainFile>,
}

impl Fetcher<'_> {
    /// Has an item for each block of `stretches`, and perhaps for more.
    pub(super) fn fetch(&self, stretches: &[Stretch]) -> Vec<Fetched> {
        let (mut open, mut done) = (stretches.to_vec(), Vec::new());
        for (index, is_whole) in TRIES.into_iter().enumerate() {
            let may_be_whole =
                |object: &Object| self.plain.is_none() || object.len <= MAX_UNEXPECTED_LEN;
            for stretch in open.iter_mut().filter(|it| is_whole && may_be_whole(&it.object)) {
                stretch.blocks = 0..stretch.object.blocks();
            }
            open.dedup();
            let requests: Vec<Request> = open.iter().map(|stretch| self.request(stretch)).collect();
            let is_last = index == TRIES.len() - 1;
            for (stretch, answer) in
                std::mem::take(&mut open).into_iter().zip(self.link.send_all(&requests))
            {
                match self.judge(&stretch, answer, is_last) {
                    Ok(Some(blocks)) => done.extend(blocks),
                    Ok(None) => open.push(stretch),
                    Err(error) => done.extend(stretch.ids().map(|id| Fetched {
                        id,
                        bytes: Err(error.clone()),
                        is_sound: false,
                    })),
                }
            }
        }
        done
    }

    fn name(&self, object: &Object) -> String {
        self.plain.map_or_else(|| self.protection.name(object), |plain| plain.name.clone())
    }

    fn range(&self, Stretch { object, blocks }: &Stretch) -> std::ops::Range<u64> {
        match self.plain {
            Some(_) => blocks.start * BLOCK_LEN..object.len.min(blocks.end * BLOCK_LEN),
            None => self.protection.stored(object, blocks),
        }
    }

    fn request(&self, stretch: &Stretch) -> Request {
        let (range, is_whole) =
            (self.range(stretch), stretch.blocks == (0..stretch.object.blocks()));
        let action = if is_whole { Action::Get(range.end) } else { Action::GetRange(range) };
        Request::new(self.name(&stretch.object), action)
    }

    fn open(&self, asked: &Stretch, stored: &[u8]) -> Vec<Opened> {
        if self.plain.is_some() {
            return stored.chunks(BLOCK_LEN as usize).map(|it| Opened::Sound(it.into())).collect();
        }
        let blocks = stored.chunks((BLOCK_LEN + self.protection.trailer_len()) as usize);
        let open = |(block, stored)| self.protection.open(&asked.object, block, stored);
        (asked.blocks.start..).zip(blocks).map(open).collect()
    }

    /// `None` if it is to be asked for again.
    fn judge(
        &self,
        asked: &Stretch,
        answer: Answer,
        is_last: bool,
    ) -> Result<Option<Vec<Fetched>>> {
        let (name, range) = (self.name(&asked.object), self.range(asked));
        let error = |kind, cause: &str| Err(Error::at(kind, &self.link.path(&name), cause));
        let has_changed = || error(ErrorKind::Expired, "the file has changed; open it again");
        let reply = match answer {
            Err(Fault::WrongRange) if !is_last => return Ok(None),
            Err(Fault::Missing) if self.plain.is_some() => return has_changed(),
            Err(Fault::Missing) => return error(ErrorKind::NotFound, "this object is missing"),
            answer => answer.map_err(|fault| self.link.failure(&name, fault))?,
        };
        if let Some(plain) = self.plain
            && (reply.whole_len, &reply.version) != (asked.object.len, &plain.version)
        {
            return has_changed();
        }
        let has_its_len = reply.bytes.len() as u64 == range.end - range.start;
        let blocks = self.open(asked, &reply.bytes);
        let is_sound = |block: &Opened| matches!(block, Opened::Sound(_));
        let is_right = has_its_len && blocks.iter().all(is_sound);
        if !is_right && !is_last {
            return Ok(None);
        }
        let damaged = |flaw: Flaw| Error::at(ErrorKind::Damaged, &self.link.path(&name), flaw.0);
        if !has_its_len && reply.bytes.len() as u64 == reply.whole_len {
            if let Some(swapped) = blocks.into_iter().find(|it| matches!(it, Opened::Swapped)) {
                swapped.bytes().map_err(damaged)?;
            }
            return error(ErrorKind::Damaged, "this object does not have its length");
        } else if !has_its_len {
            return Err(self.link.failure(&name, Fault::WrongRange));
        }
        let fetched = |(id, block): (BlockId, Opened)| Fetched {
            id,
            is_sound: is_sound(&block),
            bytes: block.bytes().map(Bytes::new).map_err(damaged),
        };
        Ok(Some(asked.ids().zip(blocks).map(fetched).collect()))
    }
}
