//! When a head is due to be sealed, and when its writers have to wait.

use crate::engine::format::header::Role;
use crate::engine::region::Region;

/// However little room there is, sealing waits for this much, or for `seal_after` if that is less.
const LEAST_DUE: u64 = 512 << 10;

/// How a head stands towards being sealed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::engine::database) struct Pressure {
    pub(in crate::engine::database) appended: u64,
    pub(in crate::engine::database) due_at: u64,
    /// By how much it is past the point where writers wait.
    pub(super) excess: u64,
}

/// `room` is what the head and the free part of its drive have together, if that is known.
pub(in crate::engine::database) fn pressure(
    head: &Region,
    seal_after: u64,
    room: Option<u64>,
) -> Pressure {
    let (carried, is_single) = (head.carried(), head.reader.identity().role == Role::Single);
    // What was carried into a head is copied again only after as much has been appended. A single
    // file carries all of the world, and has to start sooner to stay within twice that.
    let due_at = seal_after.max(if is_single { carried / 2 } else { carried });
    Pressure::new(carried, head.commit.end.saturating_sub(carried), due_at, seal_after, room)
}

impl Pressure {
    fn new(carried: u64, appended: u64, due_at: u64, seal_after: u64, room: Option<u64>) -> Self {
        let slack = seal_after.saturating_mul(2).max(due_at / 4);
        let excess = appended.saturating_sub(due_at.saturating_add(slack));
        let Some(spare) = room.and_then(|room| room.checked_sub(carried.saturating_mul(2))) else {
            return Self { appended, due_at, excess };
        };
        // A head goes only once all of it has been copied, so one that outgrew half of the room
        // could never go. A third leaves some for the region that is being written.
        let least = seal_after.min(LEAST_DUE);
        let is_at_limit = appended > (spare / 3).max(2 * least);
        let due_at = due_at.min((spare / 5).max(least));
        Self { appended, due_at, excess: if is_at_limit { u64::MAX } else { excess } }
    }

    pub(in crate::engine::database) fn holds_writers(self) -> bool {
        self.excess > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: u64 = 1 << 20;

    #[test]
    fn plenty_of_room_changes_nothing_and_neither_does_too_little_to_copy_the_head() {
        for appended in [0, 20 * MB, 100 * MB] {
            let [unknown, plenty, hopeless] = [None, Some(1000 * MB), Some(50 * MB)]
                .map(|room| Pressure::new(30 * MB, appended, 30 * MB, 8 * MB, room));
            assert_eq!([plenty, hopeless], [unknown; 2]);
            assert_eq!((unknown.due_at, unknown.holds_writers()), (30 * MB, appended > 46 * MB));
        }
    }

    #[test]
    fn little_room_brings_sealing_forward_and_stops_writers_whatever_their_credit() {
        let [within, past] = [5 * MB, 6 * MB]
            .map(|appended| Pressure::new(MB, appended, 8 * MB, 8 * MB, Some(17 * MB)));
        assert_eq!((within.due_at, within.excess, past.excess), (3 * MB, 0, u64::MAX));
        assert_eq!(Pressure::new(0, 0, 8 * MB, 8 * MB, Some(1)).due_at, LEAST_DUE);
    }
}
