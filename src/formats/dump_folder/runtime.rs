//! Puts in order the dumps that TensorFlow's runtime writes around its graph optimization passes.

use itertools::Itertools;

use super::dump::{Dump, Series, take_sorted};

/// The fields are in the order in which dumps sort.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    graph: String,
    number: u64,
    is_after_pass: bool,
    tag: String,
}

/// `GRAPH.0003.graph_opt_pass.after_opt_group_pre_placement_phase_10_LowerFunctionalOpsPass`
fn parse(stem: &str) -> Option<Name> {
    let (tag, group, number, graph) = stem.rsplitn(4, '.').collect_tuple()?;
    Some(Name {
        graph: graph.to_owned(),
        number: number.parse().ok()?,
        is_after_pass: group == "graph_opt_pass",
        tag: tag.to_owned(),
    })
}

pub fn take_series(dumps: &mut Vec<Dump>) -> Vec<Series> {
    let named = take_sorted(dumps, parse);
    let mut series = Vec::new();
    let mut rest = &named[..];
    while let [(first, _), later @ ..] = rest {
        // The numbers go on when a function of the same name is set up again, but then the first tag comes again.
        let followers = later.iter().take_while(|(name, _)| name.graph == first.graph && name.tag != first.tag);
        let (of_one_graph, others) = rest.split_at(1 + followers.count());
        let dumps = of_one_graph.iter().map(|(name, dump)| titled(name, dump)).collect();
        series.push(Series { title: format!("Runtime, {}", first.graph), dumps });
        rest = others;
    }
    series
}

fn titled(Name { is_after_pass, tag, .. }: &Name, dump: &Dump) -> Dump {
    if *is_after_pass {
        dump.titled(tag.rsplit('_').next().unwrap_or(tag))
    } else {
        dump.between_passes(&tag.replace("opt_group_", ""))
    }
}
