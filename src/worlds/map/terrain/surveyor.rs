//! Reads a column of chunks from the top, for as long as any of its cells shows nothing.

use std::collections::HashSet;

use super::colours::BlockColours;
use super::descent::{Descent, Looks, Surface, Top};
use crate::worlds::contents::{Game, SIDE, Unreadable};
use crate::{Bounds, ErrorKind, Layer, Position, Result};

/// A chunk that cannot be read, and why.
pub(super) type Fault = (Position, String);

/// Reads columns of one layer.
pub(super) struct Surveyor<'a> {
    layer: &'a Layer,
    game: Game,
    looks: Looks<'a>,
    /// The chunks known to show nothing. Most of a Luanti column is copies of one block of air.
    blanks: HashSet<u64>,
    buffer: Vec<u8>,
}

impl<'a> Surveyor<'a> {
    pub fn new(layer: &'a Layer, game: Game, colours: &'a BlockColours) -> Self {
        Self { layer, game, looks: Looks::new(colours), blanks: HashSet::new(), buffer: Vec::new() }
    }

    pub fn surface(&mut self, column: Bounds) -> Result<Result<Surface, Fault>> {
        let mut descent = Descent::new(None);
        Ok(self.descend(column, &mut descent)?.map(|()| descent.finish()))
    }

    /// `cell` is x and z within the column.
    pub fn top(&mut self, column: Bounds, [x, z]: [usize; 2]) -> Result<Top> {
        let mut descent = Descent::new(Some(z * SIDE + x));
        let outcome = self.descend(column, &mut descent)?;
        Ok(outcome.map_or_else(|(_, cause)| Top::Unreadable(cause), |()| descent.top))
    }

    fn descend(&mut self, column: Bounds, descent: &mut Descent) -> Result<Result<(), Fault>> {
        let mut position = column.max();
        let outcome = if column.min() == position {
            let read = self.layer.read_into(position, &mut self.buffer);
            read.map(|_| {
                descent.through(self.game, position, &self.buffer, &mut self.looks).map(drop)
            })
        } else {
            self.descend_stack(column, descent, &mut position)
        };
        match outcome {
            Ok(outcome) => Ok(outcome.map_err(|cause| (position, cause.to_string()))),
            Err(error) if error.kind() == ErrorKind::Damaged => {
                Ok(Err((position, error.to_string())))
            }
            Err(error) => Err(error),
        }
    }

    /// Leaves `position` at the last chunk that it has tried.
    fn descend_stack(
        &mut self,
        column: Bounds,
        descent: &mut Descent,
        position: &mut Position,
    ) -> Result<Result<(), Unreadable>> {
        let mut entries = self.layer.iter_box(column).collect::<Result<Vec<_>>>()?;
        entries.sort_unstable_by_key(|entry| entry.position()[1]);
        for entry in entries.iter().rev() {
            if descent.is_over() {
                break;
            }
            if self.blanks.contains(&entry.identity()) {
                continue;
            }
            *position = entry.position();
            match descent.through(self.game, *position, &entry.read()?, &mut self.looks) {
                Ok(true) => {}
                Ok(false) => drop(self.blanks.insert(entry.identity())),
                Err(cause) => return Ok(Err(cause)),
            }
        }
        Ok(Ok(()))
    }
}
