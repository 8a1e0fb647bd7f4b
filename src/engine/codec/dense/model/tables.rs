//! Where each table of weights starts in `weights.bin`.

macro_rules! tables {
    ($start:expr;) => {
        pub(in crate::engine::codec::dense) const LEN: usize = $start;
    };
    ($start:expr; $name:ident $len:expr, $($rest:tt)*) => {
        pub(in crate::engine::codec::dense) const $name: usize = $start;
        tables!($name + $len; $($rest)*);
    };
}

tables! {
    0;
    PLANE 3 * 8,
    ROW_MISSES 3 * 256,
    ROW_SHAPE 3 * 64,
    CELL_NEAR 2048,
    CELL_FAR 3 * 512,
    CELL_EDGE 3 * 128,
    OTHER_NEAR 5 * 128,
    OTHER_KIND 3 * 5 * 16,
    RECENT 3 * 64,
    LITERAL 32,
    LIGHT_FLAGS 8,
    LIGHT_PLANE 4,
    LIGHT_ROW 256,
    LIGHT_ROW_SHAPE 32,
    LIGHT_NEAR 3 * 216,
    LIGHT_AHEAD 3 * 216,
    LIGHT_PAST 3 * 216,
    LIGHT_KIND 4 * 192,
    LIGHT_STEP 64,
    HEIGHT_SAME 1,
    HEIGHT_COPY 16,
    HEIGHT 3 * 125,
    HEIGHT_FAR 3 * 25,
    HEIGHT_SIZE 4 * 16,
    POSITION 21 * 4 * 7,
    POSITION_PAST 21 * 4 * 7,
    NAME_ID 4,
}
