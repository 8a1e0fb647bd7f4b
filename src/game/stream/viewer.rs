//! A viewer with radii of its own, and the area that a viewer or a pin keeps loaded.

use super::StreamOptions;
use super::options::{MAX_RADIUS, MAX_VERTICAL_RADIUS};
use crate::{Bounds, Error, Position, Result};

/// A player or camera, for [`Streamer::update`](super::Streamer::update). A position turns into one
/// by itself.
///
/// ```
/// use regionstore::stream::Viewer;
///
/// let viewers = [Viewer::at([0, 0, 0]), Viewer::at([90, 0, -4]).view_radius(4)];
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Viewer {
    position: Position,
    view_radius: Option<u32>,
    coarse_radius: Option<u32>,
    vertical_radius: Option<u32>,
}

impl From<Position> for Viewer {
    fn from(position: Position) -> Self {
        Self::at(position)
    }
}

impl Viewer {
    /// A viewer in the chunk at `position`, with the radii of the streamer's options.
    pub fn at(position: Position) -> Self {
        Self { position, view_radius: None, coarse_radius: None, vertical_radius: None }
    }

    /// Full detail within this radius (at most 256). Unless this viewer has a coarse radius too,
    /// the band of coarse chunks beyond it is as wide as in the options.
    pub fn view_radius(self, radius: u32) -> Self {
        Self { view_radius: Some(radius.min(MAX_RADIUS)), ..self }
    }

    /// Coarse detail from the view radius out to this one (at most 256).
    pub fn coarse_radius(self, radius: u32) -> Self {
        Self { coarse_radius: Some(radius), ..self }
    }

    /// This many chunks (at most 32) above and below. A flat grid ignores it.
    pub fn vertical_radius(self, radius: u32) -> Self {
        Self { vertical_radius: Some(radius.min(MAX_VERTICAL_RADIUS)), ..self }
    }

    /// Any order will do in which only equal viewers are equal.
    pub(super) fn sort_key(&self) -> impl Ord + use<> {
        (self.position, self.view_radius, self.coarse_radius, self.vertical_radius)
    }

    /// A flat grid has only y = 0.
    pub(super) fn on_grid(self, options: &StreamOptions) -> Self {
        Self { position: options.on_grid(self.position), ..self }
    }

    pub(super) fn reach(&self, options: &StreamOptions) -> Reach {
        let view = self.view_radius.unwrap_or(options.view_radius);
        let band = options.coarse_radius - options.view_radius;
        let coarse = self.coarse_radius.unwrap_or(view + band).clamp(view, MAX_RADIUS);
        let vertical = options.vertical_radius.map(|up| self.vertical_radius.unwrap_or(up));
        let area = |radius: u32, margin: u32| {
            let across = Bounds::around(self.position, radius + margin);
            let up = Bounds::around(self.position, vertical.map_or(0, |up| up + margin));
            let corner = |[x, _, z]: Position, [_, y, _]: Position| [x, y, z];
            Bounds::new(corner(across.min(), up.min()), corner(across.max(), up.max()))
        };
        Reach {
            centre: self.position,
            want_full: area(view, 0),
            want: area(coarse, 0),
            keep_full: area(view, options.margin),
            keep: area(coarse, options.margin),
        }
    }
}

/// What one viewer or pin asks for. The boxes mean what the masks of a
/// [`Demand`](super::tile::Demand) do.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Reach {
    /// Loading goes outwards from here.
    pub centre: Position,
    pub want_full: Bounds,
    pub want: Bounds,
    pub keep_full: Bounds,
    pub keep: Bounds,
}

impl Reach {
    /// Fails for an area larger than the largest view.
    pub fn pinned(area: Bounds, options: &StreamOptions) -> Result<Self> {
        let area = options.area_on_grid(area);
        let (low, high) = (area.min(), area.max());
        let limits = [MAX_RADIUS, MAX_VERTICAL_RADIUS, MAX_RADIUS].map(|radius| 2 * radius + 1);
        for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
            let side = high[axis].abs_diff(low[axis]).saturating_add(1);
            if side > limits[axis] {
                let what = format!("a pinned area's length along {name}");
                return Err(Error::over_limit(&what, side as usize, limits[axis] as usize));
            }
        }
        let centre = [0, 1, 2].map(|axis| low[axis].midpoint(high[axis]));
        Ok(Self { centre, want_full: area, want: area, keep_full: area, keep: area })
    }
}
