//! Which entities the games remove by themselves.

use super::{base_name, is_among};
use crate::worlds::contents::Entity;

/// Monsters, wild things that come and go, and what flies or lies about for a while.
const FLEETING: &str = "item experience_orb falling_block falling_node tnt *arrow trident snowball \
    egg ender_pearl eye_of_ender *potion experience_bottle firework_rocket *fireball wither_skull \
    shulker_bullet llama_spit *wind_charge fishing_bobber area_effect_cloud lightning_bolt \
    evoker_fangs leash_knot marker *_display interaction ominous_item_spawner \
    zombie zombie_villager husk drowned *skeleton stray bogged parched creeper *spider enderman \
    endermite silverfish witch slime* magma_cube* ghast blaze phantom guardian piglin hoglin zoglin \
    zombified_piglin zombie_pigman pillager vindicator evoker ravager vex breeze warden creaking \
    *_monster bat *squid cod salmon pufferfish tropical_fish dolphin axolotl tadpole ocelot \
    wandering_trader trader_llama \
    Item XPOrb FallingSand PrimedTnt Arrow Zombie Skeleton Creeper *Spider Enderman Endermite \
    Silverfish Witch Slime LavaSlime Ghast Blaze Guardian PigZombie Bat Squid LeashKnot";
/// These pick things up and use them up.
const GATHERERS: &str = "villager Villager allay fox panda piglin dolphin copper_golem";

pub(in crate::worlds::changes) fn despawns(entity: &Entity) -> bool {
    let name = base_name(&entity.name);
    // A bee that is not to be seen is in its hive.
    name == "bee" || entity.despawns.unwrap_or_else(|| is_among(name, FLEETING))
}

/// Whether its items change only by a player's hand, as a donkey's or an item frame's do.
pub(in crate::worlds::changes) fn keeps_items(entity: &Entity) -> bool {
    let name = base_name(&entity.name);
    !is_among(name, GATHERERS) && !is_among(name, FLEETING) && !despawns(entity)
}
