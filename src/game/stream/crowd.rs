//! Tells which viewers have come and gone since the last update.
//!
//! A viewer is known by its position and radii, not by its place in the list. So one who leaves
//! does not make all after them look moved, and those who stand together count once.

use std::num::NonZeroU64;

use super::Viewer;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ViewerId(NonZeroU64);

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub viewer: Viewer,
    pub id: ViewerId,
}

/// A viewer that has moved is in both. Each is in order of id.
#[derive(Default)]
pub(super) struct Turnover {
    pub gone: Vec<Member>,
    pub come: Vec<Member>,
}

#[derive(Default)]
pub(super) struct Crowd {
    /// As the caller gave them.
    listed: Vec<Viewer>,
    /// Sorted by viewer, each once.
    members: Vec<Member>,
    ids_used: u64,
}

impl Crowd {
    /// `None` if nobody has come or gone.
    pub fn replace(&mut self, viewers: impl Iterator<Item = Viewer> + Clone) -> Option<Turnover> {
        if viewers.clone().eq(self.listed.iter().copied()) {
            return None;
        }
        self.listed = viewers.collect();
        let mut sorted = self.listed.clone();
        sorted.sort_unstable_by_key(Viewer::sort_key);
        sorted.dedup();

        let mut old = std::mem::take(&mut self.members).into_iter().peekable();
        let mut turnover = Turnover::default();
        self.members.reserve(sorted.len());
        for viewer in sorted {
            let is_passed = |member: &Member| member.viewer.sort_key() < viewer.sort_key();
            turnover.gone.extend(std::iter::from_fn(|| old.next_if(is_passed)));
            let member = old.next_if(|member| member.viewer == viewer).unwrap_or_else(|| {
                let member = Member { viewer, id: self.new_id() };
                turnover.come.push(member);
                member
            });
            self.members.push(member);
        }
        turnover.gone.extend(old);
        turnover.gone.sort_unstable_by_key(|member| member.id);
        (!turnover.gone.is_empty() || !turnover.come.is_empty()).then_some(turnover)
    }

    fn new_id(&mut self) -> ViewerId {
        self.ids_used += 1;
        ViewerId(NonZeroU64::MIN.saturating_add(self.ids_used))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The x of those who have gone, and of those who have come.
    fn replace(crowd: &mut Crowd, xs: &[i32]) -> Option<[Vec<i32>; 2]> {
        let x_of = |member: &Member| (0..10).find(|&x| member.viewer == Viewer::at([x, 0, 0]));
        let Turnover { gone, come } = crowd.replace(xs.iter().map(|&x| Viewer::at([x, 0, 0])))?;
        Some([gone, come].map(|members| members.iter().filter_map(x_of).collect()))
    }

    #[test]
    fn only_those_who_differ_come_and_go_whatever_their_order() {
        let mut crowd = Crowd::default();
        assert_eq!(replace(&mut crowd, &[5, 1, 5, 3]), Some([vec![], vec![1, 3, 5]]));
        assert_eq!(replace(&mut crowd, &[3, 5, 1]), None);
        assert_eq!(replace(&mut crowd, &[5, 1, 0]), Some([vec![3], vec![0]]));
        assert_eq!(replace(&mut crowd, &[]), Some([vec![1, 5, 0], vec![]]));
    }
}
