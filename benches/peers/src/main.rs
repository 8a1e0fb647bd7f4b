//! Measures regionstore and its peers side by side. README.md says how to run it.

#[path = "../../support/frames.rs"]
mod frames;
#[path = "../../../examples/warm_start/generated.rs"]
mod generated;
mod key;
mod os;
mod plan;
mod play;
mod report;
mod run;
#[path = "../../support/play.rs"]
mod saves;
mod shelf;
mod stores;
#[cfg(test)]
mod tests;
mod workloads;
#[expect(dead_code, reason = "the example reads single chunks too")]
#[path = "../../../examples/warm_start/world.rs"]
mod world;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand, ValueEnum};
use world::Result;

/// Measures regionstore and its peers side by side. In every figure, lower is better.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Prints an SVG chart of the results of --json
    Chart {
        /// A world's name and its results, such as Luanti=luanti.json
        #[arg(required = true, value_name = "NAME=FILE")]
        worlds: Vec<String>,
    },
    /// The new process of warm_start, cold_open and cold_start
    #[command(hide = true)]
    Start,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let output = match arguments.command {
        None => run::run(&arguments.run),
        Some(Command::Chart { worlds }) => chart(&worlds),
        Some(Command::Start) => workloads::starts::serve(),
    };
    match output.and_then(|text| Ok(io::stdout().write_all(text.as_bytes())?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("peers: {error}");
            ExitCode::FAILURE
        }
    }
}

fn chart(worlds: &[String]) -> Result<String> {
    let read = |world: &String| {
        let (name, path) = world.split_once('=').ok_or(format!("{world} is not NAME=FILE"))?;
        let rows = || -> Result<_> { Ok(serde_json::from_slice(&std::fs::read(path)?)?) };
        Ok((name.into(), rows().map_err(|error| format!("{path}: {error}"))?))
    };
    report::chart::render(&worlds.iter().map(read).collect::<Result<Vec<_>>>()?)
}

/// A store's or a workload's name.
fn label(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
}
