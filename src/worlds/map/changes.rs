//! Draws where a layer differs between two snapshots.

use super::canvas::Canvas;
use super::colours::{Difference, Palette};
use super::{MapOptions, Picture, readable_bounds, unless_damaged};
use crate::{Bounds, Layer, Position, Result, Selection, Snapshot};

/// Draws how the layer called `layer` differs in `later` from what it was in `earlier`.
///
/// A chunk is shown as the same if only its stamp differs. If its bytes differ, `matters` is given
/// both versions and decides between "changed" and the quieter "visited". It walks the layer's
/// index, and reads only the chunks that differ. Of the options' colourings only terrain
/// counts: the changes are then drawn over the land as it is in `later`.
///
/// ```
/// use regionstore::map::{self, MapOptions};
///
/// # let db = regionstore::Database::in_memory()?;
/// let (terrain, earlier) = (db.layer("terrain")?, db.snapshot());
/// let mut tx = db.write()?;
/// tx.put(&terrain, [3, 0, 4], b"a crater")?;
/// tx.commit()?;
///
/// let every_byte = |_: &[u8], _: &[u8]| true;
/// let picture =
///     map::draw_changes(&earlier, &db.snapshot(), "terrain", every_byte, MapOptions::new())?;
/// assert_eq!(picture.changes, 1);
/// # Ok::<(), regionstore::Error>(())
/// ```
///
/// # Errors
/// As for [`Snapshot::diff`], or if the work is cancelled. A damaged chunk is drawn instead.
pub fn draw_changes(
    earlier: &Snapshot,
    later: &Snapshot,
    layer: &str,
    matters: impl Fn(&[u8], &[u8]) -> bool,
    options: MapOptions,
) -> Result<Picture> {
    let sides = [earlier, later].map(|snapshot| snapshot.find_layer(layer));
    let progress = &options.progress;
    let bounds =
        options.bounds.map_or_else(|| readable_bounds(sides.iter().flatten(), progress), Ok)?;
    let changes = earlier.diff(later, &Selection::area(bounds).in_layers([layer]))?;

    let mut picture = backdrop(&sides, bounds, &options)?;
    picture.palette = Palette::Differences;
    progress.start(0);
    for entry in sides[1].iter().flat_map(|layer| layer.iter_box(bounds)) {
        let position = entry?.position();
        if picture.unreadable.binary_search_by_key(&position, |it| it.0).is_err() {
            picture.canvas.add(position, Difference::Same as u64, u64::max);
        }
        picture.chunks += 1;
        progress.advance(1)?;
    }
    #[cfg(feature = "land")]
    for &position in options.deeds.iter().flat_map(|deeds| &deeds.certain) {
        picture.canvas.add(position, Difference::Changed as u64, u64::max);
        picture.changes += u64::from(bounds.contains(position));
    }
    for change in changes {
        let Some(position) = change?.address().position() else { continue };
        #[cfg(feature = "land")]
        let matters = match &options.deeds {
            Some(deeds) if deeds.certain.binary_search(&position).is_ok() => continue,
            deeds => |earlier: &[u8], later: &[u8]| {
                deeds.as_ref().is_none_or(|it| it.may_touch(position)) && matters(earlier, later)
            },
        };
        match unless_damaged(compare(&sides, position, &matters))? {
            Some(difference) => {
                picture.canvas.add(position, difference as u64, u64::max);
                picture.changes += u64::from(difference > Difference::Slight);
            }
            None => picture.mark_damaged(position),
        }
        progress.advance(0)?;
    }
    Ok(picture)
}

#[cfg_attr(not(feature = "land"), allow(unused_variables))]
fn backdrop(sides: &[Option<Layer>; 2], bounds: Bounds, options: &MapOptions) -> Result<Picture> {
    #[cfg(feature = "land")]
    if let Some(layer) = sides.iter().flatten().next_back()
        && options.colouring == super::Colouring::Terrain
    {
        let mut land = super::terrain::draw(layer, bounds, options)?;
        land.chunks = 0;
        return Ok(land);
    }
    Ok(Picture::new(Canvas::new(bounds, options.canvas_side()), options))
}

fn compare(
    sides: &[Option<Layer>; 2],
    position: Position,
    matters: &dyn Fn(&[u8], &[u8]) -> bool,
) -> Result<Difference> {
    let [earlier, later] =
        sides.each_ref().map(|side| side.as_ref().map_or(Ok(None), |layer| layer.get(position)));
    Ok(match (earlier?, later?) {
        (None, _) => Difference::Added,
        (_, None) => Difference::Removed,
        (Some(earlier), Some(later)) if *earlier == *later => Difference::Same,
        (Some(earlier), Some(later)) if matters(&earlier, &later) => Difference::Changed,
        _ => Difference::Slight,
    })
}
