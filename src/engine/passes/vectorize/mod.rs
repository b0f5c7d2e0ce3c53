//! Map vectorization: `map(f).batch(n)` becomes `batch(n).map(g)`, where `g` does for a batch what `f` does for one
//! element. `docs/vectorize.md` describes it.

pub mod codes;
mod draft;
mod elements;
mod find;
mod flatten;
mod lift;
mod plan;
mod promises;
mod purity;
mod recipe;
mod rules;
mod swap;

use itertools::Itertools;

use self::swap::Wrapped;
use super::{
    pass::{Job, NEEDS_FUNCTIONS, Pass},
    specialize,
    specialize::enter_functions,
};
use crate::{
    base::words,
    engine::{
        infer::{Context, View, datasets, proven_facts},
        ir::{Node, sorted_in},
        trace::{Domain, Evidence, Halt, PassInfo, PhaseInfo, Recorder, Remark, Stage, Subject},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&specialize::FUNCTIONS, &FIND, &SWAP, &LIFT, &UNWRAP],
    codes: &[codes::ALL, specialize::codes::ALL],
    why_untouched,
    why_not_as_plugin: Some(NEEDS_FUNCTIONS),
    ..Pass::new(
        PassInfo { domain: Domain::Pipelines, ..PassInfo::new("vectorize", "Map vectorization", Stage::Optimize) },
        run,
    )
};

static FIND: PhaseInfo = PhaseInfo {
    name: "find",
    title: "Find Map then Batch",
    short_title: "Find",
    purpose: "A Map before a Batch calls its function once for each element, and the calls cost more than small \
              functions do. The two can swap if all shapes are known and the function has no state.",
};
static SWAP: PhaseInfo = PhaseInfo {
    name: "swap",
    title: "Swap and wrap",
    short_title: "Swap",
    purpose: "The Batch moves before the Map. The function now gets a whole batch, so a MapDefun wraps it and runs it \
              on one element after the other.",
};
static LIFT: PhaseInfo = PhaseInfo {
    name: "lift",
    title: "Lift ops out",
    short_title: "Lift",
    purpose: "From the arguments down, each op leaves the wrapper and runs once on the whole batch, with its axes \
              moved past the batch axis. An op that cannot do so moves to a wrapper of its own.",
};
static UNWRAP: PhaseInfo = PhaseInfo {
    name: "unwrap",
    title: "Drop the wrapper",
    short_title: "Unwrap",
    purpose: "A MapDefun that holds nothing is removed.",
};

fn run(job: Job, recorder: &mut Recorder) -> Result<(), Halt> {
    let functions =
        enter_functions(job, recorder, |node| datasets::is_map(node) || datasets::is_fused(node), |_| Ok(()))?;
    let graph = &recorder.graph;
    let bodies = [None].into_iter().chain(functions.iter().copied().map(Some)).collect_vec();
    let nodes = bodies.iter().flat_map(|&body| graph.ids_in(body)).collect_vec();
    let is_searched = |name: &str| functions.iter().any(|&body| graph.body(body).origin == name);
    let mut batching = job.model.library.functions().iter().filter(|function| function.may_mention("BatchDataset"));
    let is_nested =
        batching.any(|function| !is_searched(&function.signature.name) && !graph.is_dropped(&function.signature.name));
    if !is_nested && !nodes.iter().any(|&id| datasets::is_dataset(&graph[id])) {
        recorder.summarize_pass("no dataset".to_owned());
        return Ok(());
    }

    let facts = proven_facts(job.model, graph, job.roles);
    let order = bodies.iter().flat_map(|&body| sorted_in(graph, body).order).collect_vec();
    let doubts = elements::Elements::new(job.model).doubts(graph, &order, &facts);
    let (mut chains, mut refused) = (Vec::new(), 0);
    recorder.phase(&FIND, |recorder| {
        (chains, refused) = find::run(job, &nodes, &facts, &doubts, recorder)?;
        if is_nested {
            let message = "A function batches a pipeline that is not searched: it has no map, a dataset runs it, or no fetch reaches it.".to_owned();
            let hint = "Save that dataset as a graph by itself.";
            recorder.remark(Remark::missed(&codes::NESTED, Subject::Graph, message).with_hint(hint));
        }
        Ok(match chains.iter().map(|chain| chain.maps.len()).sum() {
            0 if refused == 0 => "no pair".to_owned(),
            0 => format!("{} refused", words::count(refused, "pair")),
            maps if refused == 0 => words::count(maps, "pair"),
            maps => format!("{}, {} refused", words::count(maps, "pair"), words::grouped(refused)),
        })
    })?;
    if chains.is_empty() {
        let refusals = if refused > 0 { format!(", {} refused", words::grouped(refused)) } else { String::new() };
        recorder.summarize_pass(format!("nothing swapped{refusals}"));
        return Ok(());
    }

    let context = Context::new(job.model, View::Proven);
    let mut functions = Vec::new();
    recorder.phase_giving(&SWAP, "", |recorder| {
        for chain in &chains {
            let mut batch = chain.batch;
            for found in &chain.maps {
                recorder.rewrite(|patch| {
                    let (wrapped, moved, remark) = swap::swap(job, &context, patch, found, batch);
                    functions.push(wrapped);
                    batch = moved;
                    remark
                })?;
            }
        }
        Ok(())
    })?;
    recorder
        .phase_giving(&LIFT, "", |recorder| functions.iter().try_for_each(|wrapped| lift::run(recorder, wrapped)))?;
    recorder
        .phase_giving(&UNWRAP, "", |recorder| functions.iter().try_for_each(|wrapped| unwrap(recorder, wrapped)))?;

    recorder.summarize_pass(
        match functions.iter().map(|wrapped| recorder.graph.per_element(wrapped.body).count()).sum() {
            _ if refused > 0 => {
                format!("{} swapped, {} refused", words::grouped(functions.len()), words::grouped(refused))
            }
            0 => "fully lifted".to_owned(),
            left => format!("{} per element", words::count(left, "op")),
        },
    );
    Ok(())
}

fn unwrap(recorder: &mut Recorder, &Wrapped { body, map, wrapper, .. }: &Wrapped) -> Result<(), Halt> {
    recorder.rewrite(|patch| {
        patch.remove(wrapper);
        let graph = &patch.graph;
        let left = graph.per_element(body).collect_vec();
        let (name, function) = (&graph[wrapper].name, &graph.body(body).name);
        let outcome = match left.iter().map(|&id| graph.place(id).wrapper()).unique().count() {
            0 => format!("every op of `{function}` runs once for each batch"),
            wrappers => {
                let (ops, wrappers) = (words::count(left.len(), "op"), words::count(wrappers, "smaller wrapper"));
                format!("`{function}` keeps {ops} in {wrappers}")
            }
        };
        Remark::applied(&codes::UNWRAPPED, wrapper, format!("`{name}` is empty, and goes: {outcome}."))
            .with_evidence(Evidence::related("map", [map]))
    })
}

fn why_untouched(node: &Node) -> Option<String> {
    datasets::is_dataset(node)
        .then(|| "Vectorizing changes only a Map, its Batch, and a Prefetch between them.".to_owned())
}
