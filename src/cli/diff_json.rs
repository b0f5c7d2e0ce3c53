//! `passlens diff --json`

use std::{collections::BTreeMap, io, io::Write};

use serde::Serialize;

use crate::{
    engine::{
        diff::{Changed, Difference, Listed, Summary},
        driver::advice::Figures,
        trace::Swap,
    },
    formats::report,
};

const VERSION: u32 = 1;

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
    /// With `--passes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    figures: Option<RunFigures>,
}

#[derive(Serialize)]
struct RunFigures {
    before: report::FiguresEntry,
    after: report::FiguresEntry,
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
    tally: report::Totals,
    clusters: usize,
    clustered_nodes: usize,
}

pub fn print<'a>(
    difference: &'a Difference,
    summaries: &Swap<Summary>,
    figures: Option<Swap<Figures>>,
    out: &mut impl Write,
) -> io::Result<()> {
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
        figures: figures.map(|Swap { before, after }| RunFigures { before: before.into(), after: after.into() }),
    };
    serde_json::to_writer(&mut *out, &json)?;
    writeln!(out)
}
