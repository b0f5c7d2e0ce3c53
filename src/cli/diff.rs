//! `passlens diff`

use std::{io, io::Write, path::PathBuf};

use super::{
    diff_json, diff_runs,
    failure::Failure,
    models::{open, require_single_graph},
    options::Options,
    progress::Progress,
    terminal::{printable, warn_about},
};
use crate::{
    base::{parallel::both, words},
    engine::{
        diff::{Changed, DiffOptions, Difference, Listed, Part, Side, Summary},
        trace::Swap,
    },
};

/// Longer lists end in a count.
const SHOWN: usize = 50;

const PASSES_HELP: &str = "Run these passes on both, and compare their clusters and transposed bytes [default: none]";

#[derive(clap::Args)]
#[command(mut_arg("passes", |passes| passes.help(PASSES_HELP)))]
#[command(mut_arg("compare", |compare| compare.hide(true)), mut_arg("series", |series| series.hide(true)))]
pub struct Arguments {
    /// A GraphDef, MetaGraph or SavedModel
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The one to hold against it
    #[arg(value_name = "B")]
    second: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// List every difference, and not only the first 50 of each kind
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    options: Options,
}

/// Returns whether the two graphs are the same.
pub(super) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<bool, Failure> {
    let config = arguments.options.config()?;
    let (first, second, figures) = if arguments.options.names_passes() {
        let (first, before) = diff_runs::result_of(&arguments.first, &config)?;
        let (second, after) = diff_runs::result_of(&arguments.second, &config)?;
        (first, second, Some(Swap { before, after }))
    } else {
        let _progress = Progress::of("Reading both graphs".to_owned());
        let read = |path| open(path, &config.source());
        let (first, second) = both(|| read(&arguments.first), || read(&arguments.second));
        (require_single_graph(&arguments.first, first?)?, require_single_graph(&arguments.second, second?)?, None)
    };

    let progress = Progress::of("Comparing them".to_owned());
    let before = Side::with_all_functions(&first, config.endpoints());
    let after = Side::with_all_functions(&second, config.endpoints());
    let options = DiffOptions { ignored: config.ignored(), ..DiffOptions::default() };
    let difference = Difference::between(&before, &after, options);
    let summaries = Swap { before: Summary::of(&before), after: Summary::of(&after) };
    drop(progress);

    warn_about(&arguments.first, &first.warnings);
    warn_about(&arguments.second, &second.warnings);
    let printed = if arguments.json {
        diff_json::print(&difference, &summaries, figures, out)
    } else if let Some(figures) = &figures {
        let listed = if arguments.all { print(&difference, &summaries, usize::MAX, out) } else { Ok(()) };
        listed.and_then(|()| diff_runs::print(figures, out))
    } else {
        print(&difference, &summaries, if arguments.all { usize::MAX } else { SHOWN }, out)
    };
    match printed.and_then(|()| out.flush()) {
        // The exit status is the answer, also for a reader that has gone.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(difference.is_empty()),
    }
}

fn print(difference: &Difference, summaries: &Swap<Summary>, most: usize, out: &mut impl Write) -> io::Result<()> {
    let (only_rewired, changed): (Vec<_>, Vec<_>) = difference.changed.iter().partition(|node| node.is_only_rewired);
    for (title, entries) in [
        ("Removed", node_lines('-', &difference.removed)),
        ("Added", node_lines('+', &difference.added)),
        ("Changed", changed.into_iter().map(describe_change).collect()),
        ("Rewired", only_rewired.into_iter().map(describe_change).collect()),
        ("Renamed", rename_lines(&difference.renamed)),
        ("Functions removed", name_lines('-', &difference.removed_functions)),
        ("Functions added", name_lines('+', &difference.added_functions)),
        ("Functions renamed", rename_lines(&difference.renamed_functions)),
        ("Also", name_lines('~', &difference.others)),
    ] {
        print_section(title, &entries, most, out)?;
    }
    let only_moved = difference.changed.iter().filter(|node| differs_only_in_device(node)).count();
    if only_moved > 1 {
        let nodes = words::count(only_moved, "node");
        writeln!(out, "{nodes} differ only in their device; `--ignore device` leaves that out.")?;
    }
    writeln!(out, "The graphs {}: {summaries}.", if difference.is_empty() { "are the same" } else { "differ" })
}

fn print_section(title: &str, entries: &[String], most: usize, out: &mut impl Write) -> io::Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    writeln!(out, "{title}: {}", words::grouped(entries.len()))?;
    for entry in entries.iter().take(most) {
        writeln!(out, "  {}", printable(entry))?;
    }
    if entries.len() > most {
        writeln!(out, "  and {} more (--all lists them)", words::grouped(entries.len() - most))?;
    }
    writeln!(out)
}

fn node_lines(sign: char, nodes: &[Listed]) -> Vec<String> {
    nodes.iter().map(|node| format!("{sign} {} ({})", node.name, node.op)).collect()
}

fn name_lines(sign: char, names: &[String]) -> Vec<String> {
    names.iter().map(|name| format!("{sign} {name}")).collect()
}

fn rename_lines(names: &[Swap<String>]) -> Vec<String> {
    names.iter().map(|name| format!("  {} → {}", name.before, name.after)).collect()
}

/// The node, and below it a line for each part that has changed.
fn describe_change(changed: &Changed) -> String {
    let mut text = format!("~ {} ({})", changed.node.name, changed.node.op);
    for (part, Swap { before, after }) in &changed.parts {
        let [old, new] = [before, after].map(|value| value.as_deref().unwrap_or("(none)"));
        if old == new {
            text += &format!("\n      {part}: other values");
        } else {
            text += &format!("\n      {part}: {old} → {new}");
        }
    }
    text
}

fn differs_only_in_device(changed: &Changed) -> bool {
    matches!(&changed.parts[..], [(part, _)] if *part == Part::Device.name())
}
