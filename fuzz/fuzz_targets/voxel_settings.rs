//! Any bytes as settings: an error, or settings that can be used.
#![no_main]

use libfuzzer_sys::fuzz_target;
use regionstore::voxel::{Hills, Settings, Terrain};

fuzz_target!(|bytes: &[u8]| {
    let Ok(typed) = Settings::from_json(bytes) else { return };
    let settings = typed.in_effect();
    let sides = settings.chunk_blocks.map(|blocks| blocks as f32 * settings.block_size);
    assert!(sides.iter().all(|side| side.is_finite() && *side > 0.0));
    assert!(settings.view_radius <= settings.impostor_radius);

    let terrain = Terrain::new(&typed, Hills).unwrap();
    if settings.chunk_blocks.iter().product::<u32>() <= 1 << 14 {
        terrain.chunk([i32::MIN, 0, i32::MAX]);
    }
});
