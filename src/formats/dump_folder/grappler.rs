//! Puts Grappler's dumps in order. Their names give only the iteration, the address of the item, which is used again,
//! and how often that very name has been written. The times of the files tell the rest, unless a copy has lost them.

use itertools::Itertools;

use super::{Dump, Series};

/// The order in which TensorFlow 2.21 runs its optimizers. Others count as coming last.
const OPTIMIZERS: &str = "model_pruner tfg_optimizer implementation_selector function_optimizer \
    common_subgraph_elimination debug_stripper constant_folding shape_optimizer auto_mixed_precision pin_to_host_optimizer \
    arithmetic_optimizer layout remapper loop_optimizer dependency_optimizer memory_optimizer autoparallel \
    scoped_allocator_optimizer";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Start,
    Optimizer(String),
    End,
    /// After all iterations, and after the functions.
    Result,
}

/// In the order in which they sort.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    address: u64,
    iteration: u64,
    kind: Kind,
    count: u64,
}

/// `after_MetaOptimizer_iteration_0_remapper_140728304091936_1`
fn parse(stem: &str) -> Option<Name> {
    const LEAST_ADDRESS: u64 = 1_000_000;
    let (when, rest) = stem.split_once("_MetaOptimizer_")?;
    let mut parts = rest.split('_').collect_vec();
    let count = parts.pop_if(|last| last.parse().is_ok_and(|count: u64| count < LEAST_ADDRESS));
    let (count, address) = (count.map_or(Some(0), |count| count.parse().ok())?, parts.pop()?.parse().ok()?);
    let (iteration, kind) = match (when, &parts[..]) {
        ("after", []) => (&"0", Kind::Result),
        ("before", ["iteration", number]) => (number, Kind::Start),
        ("after", ["iteration", number]) => (number, Kind::End),
        ("after", ["iteration", number, optimizer @ ..]) => (number, Kind::Optimizer(optimizer.join("_"))),
        _ => return None,
    };
    Some(Name { address, iteration: iteration.parse().ok()?, kind, count })
}

/// One iteration over one graph.
struct Round<'a> {
    name: &'a Name,
    start: &'a Dump,
    end: Option<&'a Dump>,
    optimizers: Vec<Dump>,
}

impl Round<'_> {
    fn was_running_at(&self, dump: &Dump) -> bool {
        self.start.written <= dump.written && self.end.is_none_or(|end| dump.written <= end.written)
    }
}

pub fn series(dumps: &mut Vec<Dump>) -> Vec<Series> {
    let named =
        dumps.extract_if(.., |dump| parse(&dump.stem).is_some()).filter_map(|dump| Some((parse(&dump.stem)?, dump)));
    let named = named.sorted_by(|a, b| a.0.cmp(&b.0)).collect_vec();
    let items = named.chunk_by(|a, b| a.0.address == b.0.address).flat_map(of_address);
    let items = items.sorted_by_key(|dumps| dumps[0].written);
    items.map(|dumps| Series { title: "Grappler".to_owned(), dumps }).collect()
}

fn of_address(named: &[(Name, Dump)]) -> Vec<Vec<Dump>> {
    let of_kind = |kind: Kind| named.iter().filter(move |(name, _)| name.kind == kind);
    let end_of = |start: &Name| {
        let end = Name { kind: Kind::End, ..start.clone() };
        named.binary_search_by(|(name, _)| name.cmp(&end)).ok().map(|index| &named[index].1)
    };
    let starts = of_kind(Kind::Start);
    let mut rounds =
        starts.map(|(name, start)| Round { name, start, end: end_of(name), optimizers: Vec::new() }).collect_vec();
    let was_running = |(name, dump): &(Name, Dump)| {
        !matches!(name.kind, Kind::Optimizer(_))
            || rounds.iter().any(|round| round.name.iteration == name.iteration && round.was_running_at(dump))
    };
    let follow = |[a, b]: &[Round; 2]| {
        a.name.iteration != b.name.iteration || a.end.unwrap_or(a.start).written <= b.start.written
    };
    let has_times = rounds.iter().all(|round| round.was_running_at(round.start))
        && rounds.array_windows().all(follow)
        && named.iter().all(was_running);

    for namesakes in named.chunk_by(|a, b| (a.0.iteration, &a.0.kind) == (b.0.iteration, &b.0.kind)) {
        let Name { kind: Kind::Optimizer(optimizer), iteration, .. } = &namesakes[0].0 else { continue };
        let mut own = rounds.iter_mut().filter(|round| round.name.iteration == *iteration).collect_vec();
        for (index, (_, dump)) in namesakes.iter().enumerate() {
            // Each graph gets as many rounds as any other, and its optimizers run in the first of them.
            let likeliest = index * own.len() / namesakes.len();
            let possible = own.iter_mut().enumerate().filter(|(_, round)| !has_times || round.was_running_at(dump));
            if let Some((_, round)) = possible.min_by_key(|(place, _)| place.abs_diff(likeliest)) {
                round.optimizers.push(dump.titled(optimizer.split('{').next().unwrap_or(optimizer)));
            }
        }
    }

    let time = |dump: &Dump| has_times.then_some(dump.written);
    let usual_place =
        |dump: &Dump| OPTIMIZERS.split_whitespace().take_while(|known| !dump.title.starts_with(known)).count();
    let mut graphs: Vec<Vec<Dump>> = Vec::new();
    for round in rounds.into_iter().sorted_by_key(|round| (time(round.start), round.name.count, round.name.iteration)) {
        // A round without optimizers is TFG's turn at the same graph.
        if graphs.is_empty() || round.name.iteration == 0 && !round.optimizers.is_empty() {
            graphs.push(Vec::new());
        }
        let optimizers = round.optimizers.into_iter().sorted_by_key(|dump| (time(dump), usual_place(dump)));
        let [start, end] =
            [Some(round.start), round.end].map(|dump| dump.map(|dump| dump.interlude("between iterations")));
        if let Some(graph) = graphs.last_mut() {
            graph.extend(start.into_iter().chain(optimizers).chain(end));
        }
    }
    for (index, (_, result)) in of_kind(Kind::Result).enumerate() {
        let by_time = || graphs.iter().rposition(|dumps| has_times && dumps[0].written <= result.written);
        let place = if of_kind(Kind::Result).count() == graphs.len() { Some(index) } else { by_time() };
        place.into_iter().for_each(|place| graphs[place].push(result.interlude("result")));
    }
    graphs
}
