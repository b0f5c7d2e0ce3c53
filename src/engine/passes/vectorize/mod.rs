//! Map vectorization: `map(f).batch(n)` becomes `batch(n).map(g)`, where `g` does for a batch what `f` does for one
//! element.
//!
//! That is safe if `f` changes no state, all elements have one shape both before and after the Map, and nothing else
//! reads the Map. The Map moves down past a `shuffle` and the like. Above a `cache` or a `filter`, it becomes
//! `batch(256).map(g).unbatch()` where it stands.
//!
//! ```text
//! before    source → Map(f) → Batch     f(x)  = Sum(x, axis 0)
//! swap      source → Batch → Map(g)     g(xs) = MapDefun(f)(xs), which still calls f on each element
//! lift      source → Batch → Map(g)     g(xs) = Sum(xs, axis 1)
//! ```
//!
//! The `MapDefun` is called the *wrapper*. A tensor of `g` is *stacked* if it has a value for each element along a new
//! first axis, and *shared* if one value serves all elements. `docs/vectorize.md` lists the lifting rules.

mod batched_op;
mod builder;
mod bypass;
pub mod codes;
mod element_facts;
mod element_function;
mod find;
mod flatten;
mod functions;
mod gain;
mod guard;
mod lift;
mod names;
mod own_batch;
mod plan;
mod rules;
mod settings;
mod swap;
mod wrapper;

use foldhash::HashMap;
use itertools::Itertools;

use self::{
    find::{Chain, ChainBatch, Matches, Searched},
    settings::Settings,
    wrapper::BatchedFunction,
};
use super::{
    pass::{Job, NEEDS_FUNCTIONS, Pass},
    settings::defaults,
    specialize,
    specialize::enter_functions,
};
use crate::{
    base::words,
    engine::{
        infer::{Context, View, calls, datasets, functions::Usage},
        ir::{BodyId, BodyKind, Graph, Node},
        trace::{Domain, Halt, PassInfo, PhaseInfo, Recorder, Remark, Stage, Subject},
    },
};

pub static PASS: Pass = Pass {
    phases: &[&specialize::FUNCTIONS, &FIND, &SWAP, &LIFT, &UNWRAP],
    codes: &[codes::ALL, specialize::codes::ALL],
    settings: Some(defaults::<Settings>),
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
              functions do. The two can swap if all shapes are known and the function changes no state.",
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
    let is_any_map = |node: &Node| datasets::is_map(node) || datasets::is_fused(node);
    let entered = enter_functions(job, recorder, |node| is_any_map(node) || makes_inner_maps(job, node), |_| Ok(()))?;
    let graph = &recorder.graph;
    let searched = searched(job, graph, &entered);
    let has_unsearched_batch = has_batch_outside(job, graph, &searched.bodies);
    if !has_unsearched_batch && !searched.nodes.iter().any(|&id| datasets::is_dataset(&graph[id])) {
        recorder.summarize_pass("no dataset".to_owned());
        return Ok(());
    }

    let mut matches = Matches::default();
    recorder.phase(&FIND, |recorder| {
        matches = find::run(job, &searched, recorder)?;
        if has_unsearched_batch {
            recorder.remark(unsearched_batch_remark());
        }
        Ok(matches.summary())
    })?;

    let mut functions = Vec::new();
    if !matches.chains.is_empty() {
        functions = recorder.phase_giving(&SWAP, "", |recorder| swap_all(job, recorder, &matches.chains))?;
        recorder.phase_giving(&LIFT, "", |recorder| {
            for function in &functions {
                lift::run(recorder, function)?;
            }
            Ok(())
        })?;
        recorder.phase_giving(&UNWRAP, "", |recorder| {
            for function in &functions {
                recorder.rewrite(|patch| wrapper::remove_emptied(patch, function))?;
            }
            Ok(())
        })?;
    }
    recorder.summarize_pass(summary(&recorder.graph, &functions, matches.refused));
    Ok(())
}

fn makes_inner_maps(job: Job, node: &Node) -> bool {
    let function = datasets::inner_pipeline(node).and_then(|name| job.model.library.get(name));
    function.is_some_and(datasets::may_lead_to_map)
}

/// The main graph, the `entered` functions, and the inner pipelines of both that nothing else runs.
fn searched(job: Job, graph: &Graph, entered: &[BodyId]) -> Searched {
    let mut bodies = [None].into_iter().chain(entered.iter().copied().map(Some)).collect_vec();
    let mut inner_pipelines = HashMap::default();
    let candidates = calls::inner_pipelines(graph, entered.iter().copied());
    if !candidates.is_empty() {
        let usage = Usage::new(job.model, graph);
        for (body, caller) in candidates {
            if usage.references(&graph.body(body).name) == 1 && bodies.contains(&graph.body_of(caller)) {
                bodies.push(Some(body));
                inner_pipelines.insert(caller, body);
            }
        }
    }
    let nodes = bodies.iter().flat_map(|&body| graph.ids_in(body)).collect();
    Searched { bodies, nodes, inner_pipelines }
}

/// Whether a function that the pass has not entered may hold a Batch.
fn has_batch_outside(job: Job, graph: &Graph, entered: &[Option<BodyId>]) -> bool {
    let is_entered = |name: &str| entered.iter().flatten().any(|&body| graph.body(body).origin == name);
    job.model.library.functions().iter().any(|function| {
        let name = &function.signature.name;
        function.may_mention("BatchDataset") && !is_entered(name) && !graph.is_dropped(name)
    })
}

fn unsearched_batch_remark() -> Remark {
    let message = "A function batches a pipeline that is not searched: it has no map, several datasets run it, or no \
                   fetch reaches it.";
    Remark::missed(&codes::NESTED, Subject::Graph, message.to_owned())
        .with_hint("Save that dataset as a graph by itself.")
}

fn swap_all(job: Job, recorder: &mut Recorder, chains: &[Chain]) -> Result<Vec<BatchedFunction>, Halt> {
    let context = Context::new(job.model, View::Proven);
    let mut functions = Vec::new();
    for chain in chains {
        let mut batch = chain.maps[0].id;
        match &chain.batch {
            ChainBatch::Existing(existing) => batch = *existing,
            ChainBatch::Own(own) => recorder.rewrite(|patch| {
                let (added, remark) = own_batch::add_below(patch, chain.maps[0].id, own);
                batch = added;
                remark
            })?,
        }
        for map in &chain.maps {
            recorder.rewrite(|patch| {
                let swapped = swap::swap(job, &context, patch, map, batch);
                functions.push(swapped.function);
                batch = swapped.batch;
                swapped.remark
            })?;
        }
    }
    Ok(functions)
}

fn summary(graph: &Graph, functions: &[BatchedFunction], refused: usize) -> String {
    match (functions.len(), refused) {
        (0, 0) => "nothing swapped".to_owned(),
        (0, _) => format!("nothing swapped, {} refused", words::grouped(refused)),
        (_, 0) => match functions.iter().map(|function| graph.per_element(function.body).count()).sum() {
            0 if graph.bodies_of(BodyKind::SplitOff).next().is_some() => "seeded ops per element".to_owned(),
            0 => "fully lifted".to_owned(),
            still_wrapped => format!("{} per element", words::count(still_wrapped, "op")),
        },
        (swapped, _) => format!("{} swapped, {} refused", words::grouped(swapped), words::grouped(refused)),
    }
}

fn why_untouched(node: &Node) -> Option<String> {
    if !datasets::is_dataset(node) {
        return None;
    }
    Some("Vectorizing changes only a Map, its Batch, and the datasets between them.".to_owned())
}
