//! Any bytes as settings, in JSON and in postcard: an error, or settings that can be used.
#![no_main]

use libfuzzer_sys::fuzz_target;
use regionstore::voxel::{Hills, Settings, Terrain};

fuzz_target!(|bytes: &[u8]| {
    for settings in
        [Settings::from_json(bytes), Settings::from_postcard(bytes)].into_iter().flatten()
    {
        assert!(settings.footprint().iter().all(|side| side.is_finite() && *side > 0.0));
        assert!(settings.view_radius() <= settings.impostor_radius());
        let encoded = settings.to_postcard();
        assert_eq!(Settings::from_postcard(&encoded).unwrap().to_postcard(), encoded);

        let terrain = Terrain::new(&settings, Hills).unwrap();
        if settings.chunk_blocks().iter().product::<u32>() <= 1 << 14 {
            terrain.chunk([i32::MIN, 0, i32::MAX]);
        }
    }
});
