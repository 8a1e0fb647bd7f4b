//! Reads a database and its write-ahead log as the one file that a checkpoint would make of them.
//!
//! The caller holds a read transaction that began before the log was read. SQLite then moves no
//! later commit into the database's file, so each page there that it does change is in the log too.

use std::collections::HashMap;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};

use crate::engine::hash::xxh3_64;

const HEADER_LEN: usize = 32;
const FRAME_HEADER_LEN: usize = 24;
/// Its lowest bit is set if checksums read the words highest byte first.
const MAGIC: u32 = 0x377F_0682;
const VERSION: u32 = 3_007_000;

/// Where a page lies in the log, and its hash, since a writer may start the log afresh.
type Frame = (u64, u64);

pub(super) struct WithLog<F> {
    database: F,
    log: F,
    header: [u8; HEADER_LEN],
    page_len: u64,
    /// By page, from 0.
    frames: HashMap<u64, Frame>,
    len: u64,
    position: u64,
    page: Vec<u8>,
}

fn word(bytes: &[u8], index: usize) -> u32 {
    u32::from_be_bytes(std::array::from_fn(|at| bytes[4 * index + at]))
}

fn add_to_checksum([mut a, mut b]: [u32; 2], bytes: &[u8], is_big_endian: bool) -> [u32; 2] {
    let read = if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    for &[first, second] in bytes.as_chunks::<4>().0.as_chunks().0 {
        a = a.wrapping_add(read(first)).wrapping_add(b);
        b = b.wrapping_add(read(second)).wrapping_add(a);
    }
    [a, b]
}

fn changed() -> io::Error {
    io::Error::other("its log is broken, or was started afresh")
}

impl<F: Read + Seek> WithLog<F> {
    /// As of the log's last commit. It fails if there is none.
    pub fn new(mut database: F, mut log: F) -> io::Result<Self> {
        let log_len = log.seek(SeekFrom::End(0))?;
        log.rewind()?;
        let (mut reader, mut header) = (BufReader::new((&mut log).take(log_len)), [0; HEADER_LEN]);
        reader.read_exact(&mut header)?;
        let (is_big_endian, page_len) = (header[3] & 1 == 1, u64::from(word(&header, 2)));
        let mut sum = add_to_checksum([0; 2], &header[..24], is_big_endian);
        if (word(&header, 0) & !1, word(&header, 1)) != (MAGIC, VERSION)
            || !(page_len.is_power_of_two() && (512..=65_536).contains(&page_len))
            || sum != [word(&header, 6), word(&header, 7)]
        {
            return Err(changed());
        }
        let (mut frames, mut uncommitted, mut pages) = (HashMap::new(), HashMap::new(), 0);
        let (mut frame, mut end) =
            (vec![0; FRAME_HEADER_LEN + page_len as usize], HEADER_LEN as u64);
        loop {
            match reader.read_exact(&mut frame) {
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
                read => read?,
            }
            end += frame.len() as u64;
            let page = &frame[FRAME_HEADER_LEN..];
            sum = [&frame[..8], page]
                .iter()
                .fold(sum, |sum, it| add_to_checksum(sum, it, is_big_endian));
            let is_valid =
                frame[8..16] == header[16..24] && sum == [word(&frame, 4), word(&frame, 5)];
            let Some(index) = word(&frame, 0).checked_sub(1).filter(|_| is_valid) else { break };
            uncommitted.insert(u64::from(index), (end - page_len, xxh3_64(page)));
            // A commit's last frame has the number of pages.
            if word(&frame, 1) > 0 {
                pages = u64::from(word(&frame, 1));
                frames.extend(uncommitted.drain());
            }
        }
        // All pages but the one that holds SQLite's locks are in one file or the other.
        let most = database.seek(SeekFrom::End(0))? / page_len + frames.len() as u64 + 1;
        if !(1..=most).contains(&pages) {
            return Err(changed());
        }
        let (len, page) = (pages * page_len, Vec::new());
        Ok(Self { database, log, header, page_len, frames, len, position: 0, page })
    }

    fn read_page(&mut self, index: u64) -> io::Result<()> {
        let frame = self.frames.get(&index);
        let (file, offset) = match frame {
            Some(&(offset, _)) => (&mut self.log, offset),
            None => (&mut self.database, index * self.page_len),
        };
        file.seek(SeekFrom::Start(offset))?;
        self.page.clear();
        file.take(self.page_len).read_to_end(&mut self.page)?;
        self.page.resize(self.page_len as usize, 0);
        if frame.is_some_and(|&(_, hash)| hash != xxh3_64(&self.page)) {
            return Err(changed());
        }
        Ok(())
    }
}

impl<F: Read + Seek> Read for WithLog<F> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.position == self.len {
            let mut header = [0; HEADER_LEN];
            self.log.rewind().and_then(|()| self.log.read_exact(&mut header))?;
            return if header == self.header { Ok(0) } else { Err(changed()) };
        }
        let start = (self.position % self.page_len) as usize;
        if start == 0 {
            self.read_page(self.position / self.page_len)?;
        }
        let len = (&self.page[start..]).read(bytes)?;
        self.position += len as u64;
        Ok(len)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    /// Each frame is its page, the number of pages if it commits, and the byte that fills it.
    fn log(frames: &[[u32; 3]]) -> Vec<u8> {
        let mut log = [MAGIC, VERSION, 512, 0, 1, 2].map(u32::to_be_bytes).concat();
        let mut sum = add_to_checksum([0; 2], &log, false);
        log.extend(sum.map(u32::to_be_bytes).concat());
        for &[page, pages, fill] in frames {
            let (start, bytes) = ([page, pages].map(u32::to_be_bytes).concat(), [fill as u8; 512]);
            sum = add_to_checksum(add_to_checksum(sum, &start, false), &bytes, false);
            log.extend(
                [start, [1, 2, sum[0], sum[1]].map(u32::to_be_bytes).concat(), bytes.into()]
                    .concat(),
            );
        }
        log
    }

    fn open(log: Vec<u8>) -> io::Result<WithLog<Cursor<Vec<u8>>>> {
        WithLog::new(Cursor::new(vec![9; 1024]), Cursor::new(log))
    }

    fn pages(mut file: impl Read) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map(|_| bytes.into_iter().step_by(512).collect())
    }

    #[test]
    fn a_broken_log_gives_an_earlier_commit_or_an_error() {
        let sound = log(&[[2, 2, 1], [3, 0, 2], [2, 3, 3], [1, 0, 4]]);
        assert_eq!(open(sound.clone()).and_then(pages).unwrap(), [9, 3, 2]);
        for at in 0..sound.len() {
            let mut broken = sound.clone();
            broken[at] ^= 1 << (at % 8);
            let expected: [Option<&[u8]>; 4] =
                [None, Some(&[9, 1]), Some(&[9, 1]), Some(&[9, 3, 2])];
            let frame = at.saturating_sub(HEADER_LEN) / (FRAME_HEADER_LEN + 512);
            assert_eq!(open(broken).and_then(pages).ok().as_deref(), expected[frame], "{at}");
        }
    }

    #[test]
    fn a_log_that_is_written_over_meanwhile_is_an_error() {
        for at in [20, 100] {
            let mut file = open(log(&[[2, 2, 1]])).unwrap();
            file.log.get_mut()[at] ^= 1;
            assert!(pages(file).is_err());
        }
    }
}
