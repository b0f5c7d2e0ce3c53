//! Decides, for each node of a map function, whether it leaves the wrapper, and in what order.

use itertools::Itertools;
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use super::{
    codes,
    draft::{Draft, SAY_THE_SHAPE},
    flatten::Flat,
    promises::Known,
    recipe::{Recipe, Source, Value},
    rules,
};
use crate::engine::{
    infer::Fact,
    ir::{DType, NodeId, Output, Place, shape::UNKNOWN},
    passes::refusal::Refusal,
};

/// Keeping a node in can make the next one stay, and so on. After this many rounds, all that is left stays.
const MAX_ROUNDS: usize = 8;

pub enum Verdict {
    /// An argument or a result.
    Port(Place),
    /// It reads nothing that differs between elements, so it runs once, as it is.
    Shared,
    Lifted(Box<Recipe>),
    Stays(Refusal),
}

pub enum Move {
    Out(NodeId),
    /// Nodes that must share a wrapper. Those of one stage do too: none of them waits for a node that is lifted.
    Aside {
        nodes: Vec<NodeId>,
        stage: usize,
    },
}

pub struct Plan {
    /// By node.
    pub verdicts: Vec<Verdict>,
    /// Each comes after the moves of its inputs, so the function is whole after any of them.
    pub moves: Vec<Move>,
}

struct Planner<'a> {
    flat: &'a Flat,
    known: &'a Known,
    components: usize,
    verdicts: Vec<Verdict>,
}

/// The first `components` arguments are the element. The rest are captured.
pub fn plan(flat: &Flat, known: &Known, components: usize) -> Plan {
    let mut planner = Planner { flat, known, components, verdicts: Vec::new() };
    let mut is_enclosed = vec![false; flat.graph.id_bound()];
    for _ in 0..MAX_ROUNDS {
        planner.decide(&is_enclosed);
        let units = planner.units();
        let trapped =
            units.iter().filter(|unit| unit.len() > 1).flatten().filter(|&&id| !planner.stays(id)).collect_vec();
        if trapped.is_empty() {
            return planner.finish(units);
        }
        trapped.into_iter().for_each(|id| is_enclosed[id.index()] = true);
    }
    for id in flat.graph.ids() {
        is_enclosed[id.index()] =
            flat.graph[id].inputs().iter().any(|input| planner.stays(input.node) || is_enclosed[input.node.index()]);
    }
    planner.decide(&is_enclosed);
    let units = planner.units();
    planner.finish(units)
}

impl Planner<'_> {
    fn stays(&self, id: NodeId) -> bool {
        matches!(self.verdicts[id.index()], Verdict::Stays(_))
    }

    fn is_stacked(&self, id: NodeId) -> bool {
        match &self.verdicts[id.index()] {
            Verdict::Port(place) => *place != Place::Whole,
            Verdict::Shared => false,
            Verdict::Lifted(recipe) => recipe.gives_stacked(),
            Verdict::Stays(_) => true,
        }
    }

    /// A wrapper stacks what it gives out, so a tensor whose shape may differ between elements must stay inside.
    fn is_tied(&self, tensor: Output) -> bool {
        let is_stackable =
            |fact: Fact| fact.shape.is_static() && !matches!(fact.dtype, DType::VARIANT | DType::RESOURCE);
        !tensor.is_control() && self.stays(tensor.node) && !is_stackable(self.known.fact(tensor))
    }

    fn decide(&mut self, is_enclosed: &[bool]) {
        self.verdicts.clear();
        for id in self.flat.graph.all_ids() {
            let verdict = self.verdict(id, is_enclosed[id.index()]);
            self.verdicts.push(verdict);
        }
    }

    fn verdict(&self, id: NodeId, is_enclosed: bool) -> Verdict {
        let (graph, node) = (&self.flat.graph, &self.flat.graph[id]);
        let is_result = |id: NodeId| self.flat.results.first().is_some_and(|&first| id >= first);
        if id.index() < self.flat.arguments.len() || is_result(id) || !graph.contains(id) {
            return Verdict::Port(if id.index() < self.components || is_result(id) {
                Place::STACKED
            } else {
                Place::Whole
            });
        }
        if let Some(&tensor) = node.inputs().iter().find(|&&input| self.is_tied(input)) {
            let (name, fact) = (graph.spell(tensor), self.known.fact(tensor));
            return Verdict::Stays(match fact.dtype {
                DType::VARIANT | DType::RESOURCE => {
                    Refusal::new(&codes::VARYING, format!("it reads `{name}`, a {} that cannot be stacked", fact.dtype))
                }
                _ => {
                    let because =
                        format!("it reads `{name}`, whose shape ({}) may differ between elements", fact.shape);
                    Refusal::new(&codes::VARYING, because).hint(SAY_THE_SHAPE)
                }
            });
        }
        if is_enclosed {
            let because =
                "it lies between two nodes that must share a wrapper, as a tensor of varying shape joins them";
            return Verdict::Stays(Refusal::new(&codes::ENCLOSED, because));
        }
        let mut draft = self.draft(id);
        let ruled = if draft.inputs.iter().any(Value::is_stacked) {
            rules::apply(draft)
        } else if graph.readers(id).iter().any(|reader| is_result(reader.node)) {
            draft.stack(0).map(|_| draft.recipe)
        } else {
            return Verdict::Shared;
        };
        ruled.map_or_else(Verdict::Stays, |recipe| Verdict::Lifted(Box::new(recipe)))
    }

    fn draft(&self, id: NodeId) -> Draft<'_> {
        let node = &self.flat.graph[id];
        let value = |source, fact: &Fact, is_stacked| match is_stacked {
            true => Value::new(source, fact.dtype, fact.shape.stacked(UNKNOWN), Place::STACKED),
            false => Value::new(source, fact.dtype, fact.shape.clone(), Place::Whole),
        };
        let input = |(index, &tensor): (usize, &Output)| {
            let fact = self.known.fact(tensor);
            let elements = fact.value.as_deref().filter(|_| fact.dtype.is_index());
            Value {
                known: elements.and_then(|elements| elements.iter().map(|element| (*element)?.int()).collect()),
                is_sure: self.known.is_sure(tensor),
                bounds: self.known.bounds(self.flat, tensor),
                ..value(Source::Input(index), &fact, self.is_stacked(tensor.node))
            }
        };
        let inputs = node.data_inputs().iter().enumerate().map(input).collect();
        let outputs =
            self.known.outputs(id).iter().enumerate().map(|(port, fact)| value(Source::Own(port), fact, true));
        Draft { node, recipe: Recipe { inputs, outputs: outputs.collect(), ..Recipe::default() } }
    }

    /// The nodes that move together, in topological order. With each tie drawn both ways, they are the cycles.
    fn units(&self) -> Vec<Vec<NodeId>> {
        let graph = &self.flat.graph;
        let mut links = DiGraph::<NodeId, ()>::new();
        let indices = graph.all_ids().map(|id| links.add_node(id)).collect_vec();
        for id in graph.ids() {
            for &input in graph[id].inputs() {
                let (from, to) = (indices[input.node.index()], indices[id.index()]);
                links.add_edge(from, to, ());
                // The Map vouches for a result's shape, even where its function says otherwise.
                if self.is_tied(input) && !matches!(self.verdicts[id.index()], Verdict::Port(_)) {
                    links.add_edge(to, from, ());
                }
            }
        }
        let units = kosaraju_scc(&links).into_iter().rev();
        units.map(|unit| unit.into_iter().map(|index| links[index]).sorted().collect()).collect()
    }

    fn finish(self, mut units: Vec<Vec<NodeId>>) -> Plan {
        let graph = &self.flat.graph;
        units.retain(|unit| unit.iter().all(|id| !matches!(self.verdicts[id.index()], Verdict::Port(_))));
        let mut stages = vec![0; graph.id_bound()];
        for unit in &units {
            let inputs = unit.iter().flat_map(|&id| graph[id].inputs());
            let after = |input: &Output| {
                stages[input.node.index()] + usize::from(self.stays(input.node) && !self.stays(unit[0]))
            };
            let stage = inputs.map(after).max().unwrap_or(0);
            unit.iter().for_each(|id| stages[id.index()] = stage);
        }
        // The sort is stable, so the units that stay keep their order.
        units.sort_by_key(|unit| {
            (stages[unit[0].index()], self.stays(unit[0]), (!self.stays(unit[0])).then_some(unit[0]))
        });
        let step = |nodes: Vec<NodeId>| match self.stays(nodes[0]) {
            true => Move::Aside { stage: stages[nodes[0].index()], nodes },
            false => Move::Out(nodes[0]),
        };
        Plan { moves: units.into_iter().map(step).collect(), verdicts: self.verdicts }
    }
}
