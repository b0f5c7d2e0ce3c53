//! Puts Grappler's dumps in order. Their names give only the iteration, the address of the item, which is used again,
//! and how often that very name has been written. The times of the files tell the rest, unless a copy has lost them.

use std::time::SystemTime;

use itertools::Itertools;

use super::dump::{Dump, Series, take_sorted};

/// The order in which TensorFlow 2.21 runs its optimizers. Others count as coming last.
const OPTIMIZERS: &str = "model_pruner tfg_optimizer implementation_selector function_optimizer \
    common_subgraph_elimination debug_stripper constant_folding shape_optimizer auto_mixed_precision pin_to_host_optimizer \
    arithmetic_optimizer layout remapper loop_optimizer dependency_optimizer memory_optimizer autoparallel \
    scoped_allocator_optimizer";

/// When in the meta-optimizer's run a dump was written.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Moment {
    IterationStart,
    AfterOptimizer(String),
    IterationEnd,
    /// After all iterations, and after the functions.
    Result,
}

/// The fields are in the order in which dumps sort.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    address: u64,
    iteration: u64,
    moment: Moment,
    /// How often the rest of the name had been written before.
    repetition: u64,
}

/// `after_MetaOptimizer_iteration_0_remapper_140728304091936_1`
fn parse(stem: &str) -> Option<Name> {
    const LEAST_ADDRESS: u64 = 1_000_000;
    let (when, rest) = stem.split_once("_MetaOptimizer_")?;
    let mut parts = rest.split('_').collect_vec();
    let repetition = match parts.last()?.parse() {
        Ok(number) if number < LEAST_ADDRESS => {
            parts.pop();
            number
        }
        _ => 0,
    };
    let address = parts.pop()?.parse().ok()?;
    let (iteration, moment) = match (when, &parts[..]) {
        ("after", []) => (&"0", Moment::Result),
        ("before", ["iteration", number]) => (number, Moment::IterationStart),
        ("after", ["iteration", number]) => (number, Moment::IterationEnd),
        ("after", ["iteration", number, optimizer @ ..]) => (number, Moment::AfterOptimizer(optimizer.join("_"))),
        _ => return None,
    };
    Some(Name { address, iteration: iteration.parse().ok()?, moment, repetition })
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

/// Whether the times of the files are still those at which Grappler wrote them.
#[derive(Clone, Copy, PartialEq)]
enum FileTimes {
    Intact,
    Lost,
}

impl FileTimes {
    fn of(self, dump: &Dump) -> Option<SystemTime> {
        match self {
            Self::Intact => Some(dump.written),
            Self::Lost => None,
        }
    }
}

pub fn take_series(dumps: &mut Vec<Dump>) -> Vec<Series> {
    let named = take_sorted(dumps, parse);
    let graphs = named.chunk_by(|(a, _), (b, _)| a.address == b.address).flat_map(graphs_at_address);
    let graphs = graphs.sorted_by_key(|dumps| dumps[0].written);
    graphs.map(|dumps| Series { title: "Grappler".to_owned(), dumps }).collect()
}

/// The dumps of each graph whose item had this one address.
fn graphs_at_address(named: &[(Name, Dump)]) -> Vec<Vec<Dump>> {
    let mut rounds = find_rounds(named);
    let times = judge_file_times(named, &rounds);
    assign_optimizers(named, &mut rounds, times);
    let mut graphs = group_by_graph(rounds, times);
    append_results(named, &mut graphs, times);
    graphs
}

/// The rounds, still without their optimizers.
fn find_rounds(named: &[(Name, Dump)]) -> Vec<Round<'_>> {
    let mut rounds = Vec::new();
    for (name, start) in named.iter().filter(|(name, _)| name.moment == Moment::IterationStart) {
        let name_of_end = Name { moment: Moment::IterationEnd, ..name.clone() };
        let end = named.binary_search_by(|(other, _)| other.cmp(&name_of_end)).ok().map(|index| &named[index].1);
        rounds.push(Round { name, start, end, optimizers: Vec::new() });
    }
    rounds
}

/// The times count as intact if they agree with everything that the names say.
fn judge_file_times(named: &[(Name, Dump)], rounds: &[Round]) -> FileTimes {
    let starts_before_end = |round: &Round| round.was_running_at(round.start);
    let are_in_order = |[earlier, later]: &[Round; 2]| {
        earlier.name.iteration != later.name.iteration
            || earlier.end.unwrap_or(earlier.start).written <= later.start.written
    };
    let falls_in_a_round = |(name, dump): &(Name, Dump)| {
        rounds.iter().any(|round| round.name.iteration == name.iteration && round.was_running_at(dump))
    };
    let mut of_optimizers = named.iter().filter(|(name, _)| matches!(name.moment, Moment::AfterOptimizer(_)));
    let agree = rounds.iter().all(starts_before_end)
        && rounds.array_windows().all(are_in_order)
        && of_optimizers.all(falls_in_a_round);
    if agree { FileTimes::Intact } else { FileTimes::Lost }
}

/// Gives the dump after each optimizer to the round that it is likeliest to be from.
fn assign_optimizers(named: &[(Name, Dump)], rounds: &mut [Round], times: FileTimes) {
    for repetitions in named.chunk_by(|(a, _), (b, _)| a.iteration == b.iteration && a.moment == b.moment) {
        let (Name { moment: Moment::AfterOptimizer(optimizer), iteration, .. }, _) = &repetitions[0] else { continue };
        let title = optimizer.split('{').next().unwrap_or(optimizer);
        let mut candidates = rounds.iter_mut().filter(|round| round.name.iteration == *iteration).collect_vec();
        for (index, (_, dump)) in repetitions.iter().enumerate() {
            // Each graph gets as many rounds as any other, and its optimizers run in the first of them.
            let likeliest = index * candidates.len() / repetitions.len();
            let possible = candidates
                .iter_mut()
                .enumerate()
                .filter(|(_, round)| times == FileTimes::Lost || round.was_running_at(dump));
            if let Some((_, round)) = possible.min_by_key(|(position, _)| position.abs_diff(likeliest)) {
                round.optimizers.push(dump.titled(title));
            }
        }
    }
}

fn group_by_graph(mut rounds: Vec<Round>, times: FileTimes) -> Vec<Vec<Dump>> {
    const BETWEEN: &str = "between iterations";
    rounds.sort_by_key(|round| (times.of(round.start), round.name.repetition, round.name.iteration));
    let mut graphs: Vec<Vec<Dump>> = Vec::new();
    for Round { name, start, end, mut optimizers } in rounds {
        // A round without optimizers is TFG's turn at the same graph.
        let starts_new_graph = name.iteration == 0 && !optimizers.is_empty();
        optimizers.sort_by_key(|dump| (times.of(dump), usual_position(dump)));
        let mut dumps = vec![start.between_passes(BETWEEN)];
        dumps.extend(optimizers);
        if let Some(end) = end {
            dumps.push(end.between_passes(BETWEEN));
        }
        match graphs.last_mut() {
            Some(graph) if !starts_new_graph => graph.extend(dumps),
            _ => graphs.push(dumps),
        }
    }
    graphs
}

fn usual_position(dump: &Dump) -> usize {
    OPTIMIZERS.split_whitespace().take_while(|known| !dump.title.starts_with(known)).count()
}

fn append_results(named: &[(Name, Dump)], graphs: &mut [Vec<Dump>], times: FileTimes) {
    let results = named.iter().filter(|(name, _)| name.moment == Moment::Result).map(|(_, dump)| dump).collect_vec();
    for (index, result) in results.iter().enumerate() {
        let owner = if results.len() == graphs.len() {
            Some(index)
        } else if times == FileTimes::Intact {
            graphs.iter().rposition(|dumps| dumps[0].written <= result.written)
        } else {
            None
        };
        if let Some(owner) = owner {
            graphs[owner].push(result.between_passes("result"));
        }
    }
}
