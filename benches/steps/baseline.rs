//! A `.swb` read the original's way: the index in a hash map, libdeflate, chunks expanded into
//! planes. It gets the same quick hash and the same eviction as the step cache, and it reuses
//! its buffers and its evicted chunks.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::hash::{BuildHasherDefault, Hasher};
use std::path::Path;

use regionstore::steps::{Answer, Reason, Steps};

type Plane = [u8; 256];
type Map<V> = HashMap<u32, V, BuildHasherDefault<Multiply>>;

#[derive(Default)]
struct Multiply(u64);

impl Hasher for Multiply {
    fn write(&mut self, _: &[u8]) {
        unreachable!("keys are u32");
    }

    fn write_u32(&mut self, key: u32) {
        self.0 = u64::from(key).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

struct Chunk {
    /// Walk mask, wet mask, source height, 8 walk heights, 8 swim heights.
    planes: [Plane; 19],
    swim: Option<Box<[Plane; 10]>>,
    /// The offsets, the length and the data, as in the body.
    strata: Option<Box<[u8]>>,
}

pub struct Baseline {
    file: File,
    index: Map<(u64, u32)>,
    /// With whether the chunk was used since eviction last came by.
    resident: Map<(Box<Chunk>, bool)>,
    queue: VecDeque<u32>,
    capacity: usize,
    inflater: libdeflater::Decompressor,
    record: Vec<u8>,
    body: Vec<u8>,
    pub hits: u64,
    pub misses: u64,
    pub fall_throughs: [u64; 5],
}

impl Baseline {
    pub fn open(path: &Path, fingerprint: u64, capacity: usize) -> Self {
        let file = File::open(path).unwrap();
        let mut header = [0; 40];
        read_at(&file, &mut header, 0);
        assert_eq!((word(&header, 4), &header[12..20]), (9, &fingerprint.to_le_bytes()[..]));
        let count = word(&header, 28) as usize;
        let mut entries = vec![0; count * 8];
        read_at(&file, &mut entries, u64::from_le_bytes(header[32..].try_into().unwrap()));
        let (mut index, mut offset) =
            (Map::with_capacity_and_hasher(count, Default::default()), 40);
        for entry in entries.chunks_exact(8) {
            index.insert(word(entry, 0), (offset, word(entry, 4)));
            offset += u64::from(word(entry, 4));
        }
        Self {
            file,
            index,
            resident: Map::default(),
            queue: VecDeque::new(),
            capacity,
            inflater: libdeflater::Decompressor::new(),
            record: Vec::new(),
            body: Vec::new(),
            hits: 0,
            misses: 0,
            fall_throughs: [0; 5],
        }
    }

    #[inline(always)]
    pub fn query(&mut self, x: i32, y: i32, height: i32) -> Answer {
        if (x | y) as u32 >= 1 << 20 {
            return fall_through(&mut self.fall_throughs, Reason::OffMap);
        }
        let (key, cell) =
            ((x as u32 >> 4) << 16 | y as u32 >> 4, ((y & 15) << 4 | x & 15) as usize);
        let Some((chunk, used)) = self.resident.get_mut(&key) else {
            return self.miss(key, cell, height);
        };
        *used = true;
        self.hits += 1;
        chunk.answer(cell, height, &mut self.fall_throughs)
    }

    #[inline(never)]
    fn miss(&mut self, key: u32, cell: usize, height: i32) -> Answer {
        self.misses += 1;
        let Some(&(offset, len)) = self.index.get(&key) else {
            return fall_through(&mut self.fall_throughs, Reason::NoChunk);
        };
        let mut chunk = self.evict().unwrap_or_else(|| {
            Box::new(Chunk { planes: [[0; 256]; 19], swim: None, strata: None })
        });
        let record = grown(&mut self.record, len as usize);
        read_at(&self.file, record, offset);
        let body_len = word(record, 0) as usize;
        if record.len() - 4 == body_len {
            chunk.expand(&record[4..]);
        } else {
            let body = grown(&mut self.body, body_len);
            self.inflater.zlib_decompress(&record[4..], body).unwrap();
            chunk.expand(body);
        }
        self.queue.push_back(key);
        self.resident.entry(key).or_insert((chunk, false)).0.answer(
            cell,
            height,
            &mut self.fall_throughs,
        )
    }

    fn evict(&mut self) -> Option<Box<Chunk>> {
        while self.resident.len() >= self.capacity {
            let key = self.queue.pop_front()?;
            if !std::mem::take(&mut self.resident.get_mut(&key)?.1) {
                return self.resident.remove(&key).map(|(chunk, _)| chunk);
            }
            self.queue.push_back(key);
        }
        None
    }
}

impl Chunk {
    fn expand(&mut self, body: &[u8]) {
        (self.swim, self.strata) = (None, None);
        if body[8] == 2 {
            self.planes.iter_mut().zip(&body[9..]).for_each(|(plane, &value)| plane.fill(value));
            return;
        }
        let arrays = u16::from_le_bytes([body[11], body[12]]);
        let (stored, mut used) = (body[13..].as_chunks::<256>().0, 3);
        self.planes[..3].copy_from_slice(&stored[..3]);
        for (array, plane) in self.planes[3..].iter_mut().enumerate() {
            let (mask, source, bit) = (&stored[array / 8], &stored[2], 1 << (array % 8));
            let residuals = if arrays >> array & 1 == 1 { &stored[used] } else { &[0; 256] };
            used += usize::from(arrays >> array & 1);
            for cell in 0..256 {
                plane[cell] = (source[cell] & if mask[cell] & bit == 0 { 0 } else { 0xFF })
                    .wrapping_add(residuals[cell]);
            }
        }
        if body[10] != 0 {
            self.swim = Box::<[Plane]>::from(&stored[used..used + 10]).try_into().ok();
            used += 10;
        }
        if body[9] != 0 {
            self.strata = Some(body[13 + used * 256..].into());
        }
    }

    #[inline(always)]
    fn answer(&self, cell: usize, height: i32, counts: &mut [u64; 5]) -> Answer {
        let near = |level: u8| (i32::from(level as i8) - height).abs() <= 2;
        let gather =
            |planes: &[Plane]| std::array::from_fn(|direction| planes[direction][cell] as i8);
        if let Some(strata) = &self.strata {
            let offset = usize::from(u16::from_le_bytes([strata[2 * cell], strata[2 * cell + 1]]));
            if offset != 0xFFFF {
                let mut levels =
                    strata[517 + offset..].chunks_exact(19).take(strata[516 + offset].into());
                return levels.find(|level| near(level[0])).map_or_else(
                    || fall_through(counts, Reason::NoStratum),
                    |level| {
                        let heights = |first: usize| {
                            std::array::from_fn(|direction| level[first + direction] as i8)
                        };
                        Answer::Stratum(Steps::new(level[1], level[2], heights(3), heights(11)))
                    },
                );
            }
        }
        let planes = &self.planes;
        if near(planes[2][cell]) {
            return Answer::Main(Steps::new(
                planes[0][cell],
                planes[1][cell],
                gather(&planes[3..]),
                gather(&planes[11..]),
            ));
        }
        match &self.swim {
            Some(swim) if swim[0][cell] != 0x80 && near(swim[0][cell]) => {
                Answer::Swim(Steps::new(0, swim[1][cell], [0; 8], gather(&swim[2..])))
            }
            _ => fall_through(counts, Reason::HeightMismatch),
        }
    }
}

#[inline(always)]
fn fall_through(counts: &mut [u64; 5], reason: Reason) -> Answer {
    counts[reason as usize] += 1;
    Answer::FallThrough(reason)
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes[at..at + 4].try_into().unwrap())
}

fn grown(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    buffer.resize(buffer.len().max(len), 0);
    &mut buffer[..len]
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset).unwrap();
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) {
    assert_eq!(
        std::os::windows::fs::FileExt::seek_read(file, buffer, offset).unwrap(),
        buffer.len()
    );
}
