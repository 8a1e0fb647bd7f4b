//! The saves of a Luanti server at play, from a table `saves(save, pos, data)` whose `pos` and
//! `data` are as in a map's `blocks`.

use std::error::Error;
use std::path::Path;

use regionstore::Position;
use rusqlite::{Connection, OpenFlags};

/// The blocks that one save wrote, as an import gives them: the version, then the body decoded.
pub type Save = Vec<(Position, Vec<u8>)>;

pub fn saves(path: &Path) -> Result<Vec<Save>, Box<dyn Error + Send + Sync>> {
    let file = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    let mut query = file.prepare("SELECT save, pos, data FROM saves ORDER BY rowid")?;
    let (mut rows, mut saves, mut last) = (query.query([])?, Vec::<Save>::new(), None);
    while let Some(row) = rows.next()? {
        let (save, key, data): (i64, i64, Vec<u8>) = (row.get(0)?, row.get(1)?, row.get(2)?);
        let (&version, frame) = data.split_first().ok_or("a block has no data")?;
        let mut block = vec![version];
        zstd::stream::copy_decode(frame, &mut block)?;
        let axis = |shift: u32| ((key + 0x8_0080_0800) >> shift & 0xFFF) as i32 - 0x800;
        let put = ([0, 12, 24].map(axis), block);
        match saves.last_mut().filter(|_| last == Some(save)) {
            Some(same) => same.push(put),
            None => saves.push(vec![put]),
        }
        last = Some(save);
    }
    Ok(saves)
}
