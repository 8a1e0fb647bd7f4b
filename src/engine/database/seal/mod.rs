//! Upkeep: moving what a head has gathered into sealed regions and history, and freeing the rest.
//!
//! A *run* is a row of steps, and may be given up after any of them:
//!
//! 1. `trim` keeps cache layers under their caps.
//! 2. `archive` moves what checkpoints still see into history, and `thin` frees what none does.
//! 3. `survey` measures each region's changes, and `plan` picks the jobs.
//! 4. `fold` does one job: it writes a few regions anew, and commits the new list of regions.
//! 5. `renew` starts the next head with all that was not folded.
//!
//! The invariant: a fold takes the head's entries as of the run's *base* commit, and leaves them
//! in the head. So every commit from the base on reads the same over the old regions and the new,
//! and nothing earlier is needed once it has been archived. Only a `load` lists regions with other
//! chunks, and only for layers that no kept commit has.

mod archive;
mod catch_up;
mod compact;
mod context;
#[cfg(feature = "mirror")]
mod erase;
mod fold;
mod handover;
mod load;
mod look;
mod plan;
mod renew;
mod run;
mod state;
mod store;
mod survey;
mod thin;
mod trim;
mod unfolded;
pub(super) mod upgrade;
mod upkeep;

pub(super) use load::Load;
pub(super) use plan::Scope;
pub(super) use run::RunOptions;
pub(super) use upkeep::Upkeep;
