//! `passlens diff`

use std::{collections::BTreeMap, io, io::Write, path::PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::{Failure, options::Selection, plain, printable, progress::Progress, warn};
use crate::{
    base::{parallel::both, typed::parse_names, words},
    engine::{
        diff::{Changed, Difference, Leniency, Listed, Part, Side, Summary},
        driver::Config,
        trace::Swap,
    },
    formats::read_source,
};

const VERSION: u32 = 1;
/// Longer lists end in a count.
const SHOWN: usize = 50;

#[derive(clap::Args)]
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
    /// Attributes that count for no difference, or `device`; repeatable
    #[arg(long, value_name = "A,B")]
    ignore: Vec<String>,
    #[command(flatten)]
    selection: Selection,
}

/// Returns whether the two are the same.
pub(super) fn run(arguments: &Arguments, out: &mut impl Write) -> Result<bool, Failure> {
    let mut config = Config::default();
    arguments.selection.apply(&mut config);
    let (paths, progress) = ([&arguments.first, &arguments.second], Progress::of("Reading both graphs".to_owned()));
    let (first, second) = both(|| read_source(paths[0], &config.source()), || read_source(paths[1], &config.source()));
    let models = [plain(paths[0], first?)?, plain(paths[1], second?)?];
    progress.set("Comparing them".to_owned());
    let [before, after] = models.each_ref().map(|model| Side::whole(model, config.endpoints()));
    let ignored = &arguments.ignore.iter().flat_map(|typed| parse_names(typed)).collect_vec();
    let difference = Difference::between(&before, &after, Leniency { ignored, ..Leniency::default() });
    let summaries = Swap { before: Summary::of(&before), after: Summary::of(&after) };
    drop(progress);
    paths.iter().zip(&models).for_each(|(path, model)| warn(path, &model.warnings));
    let printed = match arguments.json {
        true => print_json(&difference, &summaries, out),
        false => print(&difference, &summaries, if arguments.all { usize::MAX } else { SHOWN }, out),
    };
    match printed.and_then(|()| out.flush()) {
        // The exit status is the answer, also for a reader that has gone.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(difference.is_empty()),
    }
}

fn print(difference: &Difference, summaries: &Swap<Summary>, most: usize, out: &mut impl Write) -> io::Result<()> {
    let listed = |sign: char, nodes: &[Listed]| {
        nodes.iter().map(|node| format!("{sign} {} ({})", node.name, node.op)).collect_vec()
    };
    let renamed =
        |names: &[Swap<String>]| names.iter().map(|name| format!("  {} → {}", name.before, name.after)).collect_vec();
    let named = |sign: char, names: &[String]| names.iter().map(|name| format!("{sign} {name}")).collect_vec();
    let changed = |changed: &&Changed| {
        let parts = changed.parts.iter().map(|(part, Swap { before, after })| {
            let [old, new] = [before, after].map(|value| value.as_deref().unwrap_or("(none)"));
            if old == new {
                format!("\n      {part}: other values")
            } else {
                format!("\n      {part}: {old} → {new}")
            }
        });
        format!("~ {} ({}){}", changed.node.name, changed.node.op, parts.format(""))
    };
    let (only_rewired, others): (Vec<_>, Vec<_>) = difference.changed.iter().partition(|node| node.is_only_rewired);
    for (title, lines) in [
        ("Removed", listed('-', &difference.removed)),
        ("Added", listed('+', &difference.added)),
        ("Changed", others.iter().map(changed).collect()),
        ("Rewired", only_rewired.iter().map(changed).collect()),
        ("Renamed", renamed(&difference.renamed)),
        ("Functions removed", named('-', &difference.removed_functions)),
        ("Functions added", named('+', &difference.added_functions)),
        ("Functions renamed", renamed(&difference.renamed_functions)),
        ("Also", named('~', &difference.others)),
    ] {
        if !lines.is_empty() {
            writeln!(out, "{title}: {}", words::grouped(lines.len()))?;
            lines.iter().take(most).try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
            if lines.len() > most {
                writeln!(out, "  and {} more (--all lists them)", words::grouped(lines.len() - most))?;
            }
            writeln!(out)?;
        }
    }
    let is_only_placed = |node: &&Changed| node.parts.iter().map(|(part, _)| part).eq([&Part::Device.name()]);
    if let count @ 2.. = difference.changed.iter().filter(is_only_placed).count() {
        writeln!(
            out,
            "{} differ only in their device; `--ignore device` leaves that out.",
            words::count(count, "node")
        )?;
    }
    writeln!(out, "The graphs {}: {summaries}.", if difference.is_empty() { "are the same" } else { "differ" })
}

/// Programs read this: keys may be added, and never changed.
#[derive(Serialize)]
struct Json<'a> {
    version: u32,
    same: bool,
    #[serde(flatten)]
    nodes: Names<'a>,
    changed: Vec<&'a str>,
    rewired: Vec<&'a str>,
    details: BTreeMap<&'a str, Vec<Detail<'a>>>,
    functions: Names<'a>,
    others: &'a [String],
    before: Totals,
    after: Totals,
}

#[derive(Serialize)]
struct Names<'a> {
    added: Vec<&'a str>,
    removed: Vec<&'a str>,
    /// By the old name.
    renamed: BTreeMap<&'a str, &'a str>,
}

#[derive(Serialize)]
struct Detail<'a> {
    part: &'a str,
    before: Option<&'a str>,
    after: Option<&'a str>,
}

#[derive(Serialize)]
struct Totals {
    #[serde(flatten)]
    tally: crate::formats::report::Totals,
    clusters: usize,
    clustered_nodes: usize,
}

fn print_json<'a>(difference: &'a Difference, summaries: &Swap<Summary>, out: &mut impl Write) -> io::Result<()> {
    let nodes = |nodes: &'a [Listed]| nodes.iter().map(|node| node.name.as_str()).collect();
    let names = |names: &'a [String]| names.iter().map(String::as_str).collect();
    let renamed =
        |names: &'a [Swap<String>]| names.iter().map(|name| (name.before.as_str(), name.after.as_str())).collect();
    let name = |changed: &'a Changed| changed.node.name.as_str();
    let detail = |(part, values): &'a (String, Swap<Option<String>>)| Detail {
        part,
        before: values.before.as_deref(),
        after: values.after.as_deref(),
    };
    let totals =
        |Summary { tally, clusters, clustered_nodes }| Totals { tally: tally.into(), clusters, clustered_nodes };
    let json = Json {
        version: VERSION,
        same: difference.is_empty(),
        nodes: Names {
            added: nodes(&difference.added),
            removed: nodes(&difference.removed),
            renamed: renamed(&difference.renamed),
        },
        changed: difference.changed.iter().map(name).collect(),
        rewired: difference.changed.iter().filter(|node| node.is_rewired).map(name).collect(),
        details: difference.changed.iter().map(|node| (name(node), node.parts.iter().map(detail).collect())).collect(),
        functions: Names {
            added: names(&difference.added_functions),
            removed: names(&difference.removed_functions),
            renamed: renamed(&difference.renamed_functions),
        },
        others: &difference.others,
        before: totals(summaries.before),
        after: totals(summaries.after),
    };
    serde_json::to_writer(&mut *out, &json)?;
    writeln!(out)
}
