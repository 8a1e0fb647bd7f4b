//! How bad a place's deeds are, and how they are put in words.

use std::cmp::Reverse;

use super::patch::Tally;
use super::rules::{self, base_name};
use super::{Deed, EntityChange, Verb};

/// How many names follow a verb.
const MOST_NAMES: usize = 3;
#[rustfmt::skip]
const PRECIOUS: [&str; 14] = [
    "diamond", "netherite", "emerald", "elytra", "shulker", "beacon", "totem", "enchanted", "mese",
    "gold", "nether_star", "ancient_debris", "dragon", "spawner",
];

fn harm_of(deed: &Deed) -> u64 {
    let name = base_name(&deed.name);
    let worth = if PRECIOUS.iter().any(|part| name.contains(part)) { 10 } else { 1 };
    let each = match deed.verb {
        Verb::Removed | Verb::Summoned => 1000,
        Verb::Killed if ["boat", "raft", "cart"].iter().any(|it| name.ends_with(it)) => 20,
        Verb::Killed => 200,
        Verb::Poured if name.contains("lava") || matches!(name, "10" | "11") => 500,
        Verb::Poured | Verb::Lit | Verb::Rewrote => 100,
        Verb::Built if matches!(name, "tnt" | "46") => 100,
        Verb::Broke if rules::is_wild(&deed.name) => 1,
        Verb::Broke => 20 * worth,
        Verb::Trampled => 20,
        Verb::Took | Verb::Harvested => 5 * worth,
        Verb::Altered => 1,
        _ => 0,
    };
    deed.count.saturating_mul(each)
}

pub(super) fn harm(deeds: &[Deed]) -> u64 {
    deeds.iter().map(harm_of).fold(0, u64::saturating_add)
}

/// By verb, and the worst first.
pub(super) fn deeds(tally: Tally) -> Vec<Deed> {
    let mut deeds =
        Vec::from_iter(tally.into_iter().map(|((verb, name), count)| Deed { verb, name, count }));
    deeds.sort_by_cached_key(|deed| Reverse((harm_of(deed), deed.count)));
    let mut verbs = Vec::new();
    for deed in &deeds {
        if !verbs.contains(&deed.verb) {
            verbs.push(deed.verb);
        }
    }
    verbs.sort_by_key(|verb| *verb >= Verb::Changed);
    deeds.sort_by_key(|deed| verbs.iter().position(|verb| *verb == deed.verb));
    deeds
}

/// `Killed 2 cow ("Daisy"); broke 80 oak_planks, 30 glass, 4 torch and 9 more`.
pub(super) fn summary(deeds: &[Deed], entities: &[EntityChange]) -> String {
    let clause = |deeds: &[Deed]| {
        let (named, rest) = deeds.split_at(deeds.len().min(MOST_NAMES));
        let mut parts = Vec::from_iter(named.iter().map(|deed| counted(deed, entities)));
        let more: u64 = rest.iter().map(|deed| deed.count).sum();
        parts.extend((more > 0).then(|| format!("{more} more")));
        let last = parts.pop().unwrap_or_default();
        let list = if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) };
        format!("{} {list}", word(deeds[0].verb))
    };
    let clauses = Vec::from_iter(deeds.chunk_by(|one, next| one.verb == next.verb).map(clause));
    let mut text = clauses.join("; ");
    text.get_mut(..1).map(str::make_ascii_uppercase);
    text
}

fn counted(Deed { verb, name, count }: &Deed, entities: &[EntityChange]) -> String {
    let short = ["minecraft:", "default:"].iter().find_map(|game| name.strip_prefix(game));
    let text = match short.unwrap_or(name) {
        "chunk" if *count > 1 => format!("{count} chunks"),
        number if number.parse::<u16>().is_ok() => format!("{count} of #{number}"),
        name => format!("{count} {name}"),
    };
    let victims =
        entities.iter().filter(|it| *verb == Verb::Killed && it.verb == *verb && it.name == *name);
    let labels = victims.filter_map(|it| Some(format!("\"{:.40}\"", it.label.as_ref()?)));
    match Vec::from_iter(labels.take(MOST_NAMES)).join(", ") {
        labels if labels.is_empty() => text,
        labels => format!("{text} ({labels})"),
    }
}

fn word(verb: Verb) -> &'static str {
    match verb {
        Verb::Removed => "removed",
        Verb::Killed => "killed",
        Verb::Took => "took",
        Verb::Broke => "broke",
        Verb::Lit => "lit",
        Verb::Poured => "poured",
        Verb::Harvested => "harvested",
        Verb::Trampled => "trampled",
        Verb::Rewrote => "rewrote",
        Verb::Summoned => "summoned",
        Verb::Built => "built",
        Verb::Altered => "altered",
        Verb::Moved => "moved",
        Verb::Stored => "stored",
        Verb::Opened => "opened the loot of",
        Verb::Changed => "by itself:",
        Verb::Generated => "generated",
    }
}
