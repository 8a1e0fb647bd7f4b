//! Seeded damage to valid inputs: the quick cousin of the fuzz targets.

/// `count` copies of `valid`, each with a few bytes changed, added or cut off.
pub fn mutations(valid: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = fastrand::Rng::with_seed(valid.len() as u64);
    (0..count).map(move |_| {
        let mut bytes = valid.to_vec();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..=bytes.len());
            match rng.u8(..8) {
                0 => bytes.truncate(at),
                1 => bytes.insert(at, rng.u8(..)),
                2 => drop(bytes.splice(at..at, [0xff; 4])),
                _ if at < bytes.len() => bytes[at] ^= 1 << rng.u8(..8),
                _ => {}
            }
        }
        bytes
    })
}
