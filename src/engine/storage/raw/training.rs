//! zstd's dictionary trainer with given parameters, which the `zstd` crate only offers to search for.

use zstd::zstd_safe::zstd_sys as sys;

/// A dictionary of up to `len` bytes, made of pieces of `piece_len` bytes of `samples`, and with
/// entropy tables that suit `level`. `None` if zstd finds the samples too few.
pub(crate) fn train_dictionary(
    samples: &[&[u8]],
    (len, piece_len): (usize, u32),
    level: i32,
) -> Option<Vec<u8>> {
    let (joined, mut dictionary) = (samples.concat(), vec![0u8; len]);
    let lens: Vec<usize> = samples.iter().map(|sample| sample.len()).collect();
    let count = lens.len().try_into().ok()?;
    let parameters = sys::ZDICT_fastCover_params_t {
        k: piece_len,
        d: 8,
        f: 20,
        steps: 0,
        nbThreads: 0,
        splitPoint: 1.0,
        // Entropy tables are made from one sample in this many, which is most of the time.
        accel: (joined.len() >> 20).clamp(1, 10) as u32,
        shrinkDict: 0,
        shrinkDictMaxRegression: 0,
        zParams: sys::ZDICT_params_t { compressionLevel: level, notificationLevel: 0, dictID: 0 },
    };
    // SAFETY: it writes at most `len` bytes to `dictionary`, and reads `count` lengths and as many
    // bytes of `joined` as those add up to.
    let written = unsafe {
        sys::ZDICT_trainFromBuffer_fastCover(
            dictionary.as_mut_ptr().cast(),
            len,
            joined.as_ptr().cast(),
            lens.as_ptr(),
            count,
            parameters,
        )
    };
    // An error is a number near the top of the range.
    dictionary.truncate(written);
    (written <= len).then_some(dictionary)
}
