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
    PLANE 3 * 6,
    ROW_PAST 12 * 64,
    ROW_SHAPE 12 * 8,
    CELL_NEAR 6 * 256,
    CELL_FAR 6 * 128,
    FIRST_MISS 8 * 16,
    RECENT 3 * 96,
    LITERAL 2 * 16,
    LIGHT 4,
    LIGHT_PLANE 4,
    LIGHT_ROW_PAST 4 * 64,
    LIGHT_ROW_SHAPE 4 * 8,
    LIGHT_NEAR 216,
    LIGHT_AHEAD 216,
    LIGHT_KIND 4 * 24,
    LIGHT_OTHER 11 * 12,
    LIGHT_OTHER_NEAR 3 * 216,
    HEIGHT_SAME 1,
    HEIGHT_COPY 16,
    HEIGHT_NEAR 2 * 125,
    HEIGHT_SIZE 4 * 16,
    POSITION 21 * 28,
    POSITION_PAST 21 * 28,
    SERIES 4 * 64,
    NAME_ID 4,
    FITS 1,
}

/// How many contexts a cell of blocks can have.
pub(in crate::engine::codec::dense) const CONTEXTS: usize = 4096;

/// The two weights of a question about a cell.
#[inline(always)]
pub(in crate::engine::codec::dense) const fn cell_weights(
    question: usize,
    context: usize,
) -> [usize; 2] {
    [CELL_NEAR + 256 * question + context % 256, CELL_FAR + 128 * question + context / 32 % 128]
}
