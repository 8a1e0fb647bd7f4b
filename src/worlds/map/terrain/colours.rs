//! What each block looks like from above.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use minedmap_resource::{BiomeTypes, BlockColor, BlockFlag, BlockTypes, block_color};

use super::likeness;
use crate::engine::hash::xxh3_64;
use crate::worlds::contents::{Biome, StoredBlock};
use crate::worlds::map::colours::{Rgb, mix};
use crate::{Error, ErrorKind, Result};

static BLOCKS: LazyLock<BlockTypes> = LazyLock::new(BlockTypes::default);
static BIOMES: LazyLock<BiomeTypes> = LazyLock::new(BiomeTypes::default);

const SEA_LEVEL: i32 = 64;

/// The colours of blocks.
///
/// Minecraft's are built in. Any other block, of Luanti or a mod, takes the colour of one that its
/// name suggests, or else a muted one that follows from its name.
#[derive(Clone, Debug, Default)]
pub struct BlockColours {
    /// `None` hides a block.
    owners: Arc<HashMap<String, Option<Rgb>>>,
}

/// How a block shows.
#[derive(Clone, Copy)]
pub(super) enum Look {
    /// One sees what is under it, as with air or a torch.
    Hidden,
    Solid(Paint),
    /// The ground shows through where it is shallow.
    Water(Paint),
}

#[derive(Clone, Copy)]
pub(super) enum Paint {
    Plain(Rgb),
    Tinted(BlockColor),
}

impl BlockColours {
    /// The built-in colours.
    pub fn new() -> Self {
        Self::default()
    }

    /// The colours in a `colors.txt`, as `minetestmapper` takes it, over the built-in ones.
    ///
    /// A line has a block's name, then red, green and blue from 0 to 255. A fourth number, if it
    /// is 0, hides the block. `#` starts a comment.
    ///
    /// ```
    /// let colours = regionstore::map::BlockColours::parse("mymod:marble 230 228 220")?;
    /// assert_eq!(colours.of("mymod:marble"), Some([230, 228, 220]));
    /// # Ok::<(), regionstore::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`InvalidUse`](ErrorKind::InvalidUse), which names the first line that is none of these.
    pub fn parse(text: &str) -> Result<Self> {
        let mut owners = HashMap::new();
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
            let Some(name) = words.next() else { continue };
            let numbers: Option<Vec<u8>> = words.take(6).map(|word| word.parse().ok()).collect();
            let colour = match numbers.as_deref() {
                Some([_, _, _, 0] | [_, _, _, 0, _]) => None,
                Some(&[red, green, blue, ref rest @ ..]) if rest.len() <= 2 => {
                    Some([red, green, blue])
                }
                _ => {
                    let cause = format!(
                        "line {} is not a block's name and then red, green and blue from 0 to \
                         255, with spaces between them",
                        index + 1
                    );
                    return Err(Error::new(ErrorKind::InvalidUse, cause));
                }
            };
            owners.insert(without_minecraft(name).into(), colour);
        }
        Ok(Self { owners: Arc::new(owners) })
    }

    /// Red, green and blue of a block on the plains, or `None` if the map looks through it.
    pub fn of(&self, name: &str) -> Option<[u8; 3]> {
        match self.look_by_name(name) {
            Look::Hidden => None,
            Look::Solid(paint) | Look::Water(paint) => Some(paint.at(SEA_LEVEL, || None)),
        }
    }

    pub(super) fn look(&self, block: &StoredBlock) -> Look {
        if block.is_air() {
            return Look::Hidden;
        }
        let numbered = block.number().filter(|_| !self.owners.contains_key(&*block.name));
        numbered
            .and_then(|(id, data)| by_number(id, data))
            .unwrap_or_else(|| self.look_by_name(&block.name))
    }

    fn look_by_name(&self, name: &str) -> Look {
        let built_in = built_in(name);
        match (self.owners.get(without_minecraft(name)), built_in) {
            (None, look) => look,
            (Some(None), _) => Look::Hidden,
            (Some(&Some(colour)), Look::Water(_)) => Look::Water(Paint::Plain(colour)),
            (Some(&Some(colour)), _) => Look::Solid(Paint::Plain(colour)),
        }
    }
}

fn without_minecraft(name: &str) -> &str {
    name.strip_prefix("minecraft:").unwrap_or(name)
}

fn built_in(name: &str) -> Look {
    let bare = name.rsplit(':').next().unwrap_or(name);
    // From above, a sea with these in it would look like a meadow.
    let is_weed = matches!(bare, "kelp" | "kelp_plant" | "seagrass" | "tall_seagrass");
    let known = BLOCKS
        .get(if is_weed { "water" } else { bare })
        .or_else(|| BLOCKS.get(&likeness::of(name)?));
    known
        .map(|it| look_of(it.block_color))
        .or_else(|| by_number(bare.parse().ok()?, 0))
        .unwrap_or_else(|| {
            let [red, green, blue, ..] = xxh3_64(name.as_bytes()).to_le_bytes();
            Look::Solid(Paint::Plain(mix([red, green, blue], [140, 132, 124], 0.65)))
        })
}

/// `None` for the numbers that Minecraft left to mods.
fn by_number(id: u16, data: u8) -> Option<Look> {
    let id = u8::try_from(id).ok().filter(|id| !matches!(id, 253 | 254))?;
    BLOCKS.get_legacy(id, data & 15).map(|known| look_of(known.block_color))
}

fn look_of(block: BlockColor) -> Look {
    match block {
        _ if !block.is(BlockFlag::Opaque) => Look::Hidden,
        _ if block.is(BlockFlag::Water) => Look::Water(Paint::Tinted(block)),
        _ if block.flags == BlockFlag::Opaque => Look::Solid(Paint::Plain(block.color.0)),
        _ => Look::Solid(Paint::Tinted(block)),
    }
}

impl Paint {
    /// Its colour at height `y`. An unknown biome is the plains.
    pub fn at<'a>(self, y: i32, biome: impl FnOnce() -> Option<Biome<'a>>) -> Rgb {
        let block = match self {
            Self::Plain(colour) => return colour,
            Self::Tinted(block) => block,
        };
        let biome = biome().and_then(|biome| match biome {
            Biome::Named(name) => BIOMES.get(&name),
            Biome::Numbered(number) => BIOMES.get_legacy(number.try_into().ok()?),
        });
        let height = y.clamp(SEA_LEVEL, 320) as f32;
        let colour = block_color(block, biome.or(Some(BIOMES.get_fallback())), height);
        // The crate also darkens low land, which the relief does for us.
        (colour / (0.5 + 0.005 * height)).to_array().map(|channel| channel as u8)
    }
}
