//! `prune`.

use regionstore::Bounds;
use serde_json::json;

use crate::console::{Console, LongWork};
use crate::failure::Result;
use crate::open::{LayerArguments, Opener};
use crate::text::{count, parse_box};
use crate::time::parse_time;

/// Remove the chunks that meet every condition; only says which without --yes
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  regionstore prune world.db --layer region --outside -500,0,-500:500,0,500 --older-than 90d")]
pub struct Prune {
    #[command(flatten)]
    layer: LayerArguments,
    #[command(flatten)]
    conditions: Conditions,
    /// Remove them, and free their space
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args)]
#[group(required = true)]
struct Conditions {
    /// Chunks in this box
    #[arg(long = "box", visible_alias = "inside", value_name = "X,[Y,]Z:X,[Y,]Z")]
    #[arg(value_parser = parse_box, allow_hyphen_values = true)]
    inside: Option<Bounds>,
    /// Chunks outside this box
    #[arg(long, value_name = "X,[Y,]Z:X,[Y,]Z", value_parser = parse_box, allow_hyphen_values = true)]
    outside: Option<Bounds>,
    /// Chunks last changed before this: a date, Unix ms, or an age such as 90d. A chunk whose
    /// time is 0, as all from Luanti are, is of unknown age and stays
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    older_than: Option<u64>,
}

impl Prune {
    pub fn run(self, open: &Opener, console: &mut Console) -> Result {
        let db = open.write_if(self.yes, &self.layer.db)?;
        let layer = db.layer(self.layer.find(&db.snapshot())?.name())?;
        let Conditions { inside, outside, older_than } = self.conditions;
        let mut prune = regionstore::Prune::new().within(inside.unwrap_or(Bounds::ALL));
        if let Some(bounds) = outside {
            prune = prune.outside(bounds);
        }
        if let Some(time) = older_than {
            prune = prune.older_than(time);
        }

        console.begin_list_in_report("changes");
        let mut found = 0;
        for entry in prune.find(&layer) {
            let (name, [x, y, z]) = (layer.name(), entry?.position());
            console.row(
                &[&"removed", &name, &x, &y, &z],
                || json!({ "change": "removed", "layer": name, "x": x, "y": y, "z": z }),
            );
            found += 1;
        }
        let line = match self.yes {
            true => format!("Removed {}", count(db.prune(&layer, &prune)?, "chunk")),
            false => format!("Would remove {}; add --yes to do it", count(found, "chunk")),
        };
        console.report([line], json!({ "count": found, "applied": self.yes }));
        if self.yes && found > 0 {
            db.seal_with(&LongWork::start("freeing space").progress)?;
        }
        Ok(db.close()?)
    }
}
