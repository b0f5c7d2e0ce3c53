//! The graph as the cut sees it: units that may change their order of axes, and the tensors between them.
//!
//! The file's own transposes are no nodes here. Each reader just wants its tensor in some order.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{
    literal::Literal,
    rules::{Candidate, Proven},
    unit::Unit,
};
use crate::engine::{
    infer::{
        Agnostic, LayoutRule, OpFacts, State,
        cost::{Activity, Assumed, Estimate, permutation_of, permutation_source},
        proven_facts,
    },
    ir::{Graph, Input, NodeId, Output, Permutation},
    passes::{layout::course::Course, refusal::Refusal},
};

/// A tensor that no transpose makes, with all who read it or a transpose of it.
#[derive(Debug)]
pub struct Value {
    pub root: Output,
    pub rank: usize,
    /// `None` if its producer stays as it is.
    pub giver: Option<usize>,
    pub uses: Vec<Use>,
    pub size: Estimate,
    /// Whether TensorFlow would fold a transpose of it.
    pub is_constant: bool,
    /// Whether we fold one ourselves.
    pub is_literal: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Use {
    pub reader: Input,
    /// The order that the file's transposes give it on the way.
    pub path: Permutation,
    /// `None` if the reader stays as it is.
    pub taker: Option<usize>,
    pub is_needed: bool,
}

pub struct Survey {
    /// Inputs first.
    pub units: Vec<Unit>,
    pub values: Vec<Value>,
    pub givers: HashMap<Output, usize>,
    pub takers: HashMap<Input, usize>,
    /// Why a node with a layout rule has no unit.
    pub refusals: HashMap<NodeId, Refusal>,
    /// The file's transposes that may merge with others, inputs first.
    pub transposes: Vec<(NodeId, Permutation)>,
    /// Those of them whose node must stay, if only as an `Identity`.
    pub pinned: HashSet<NodeId>,
    /// What `Shape` nodes give, where no run can change that.
    pub shapes_known: HashMap<Output, Vec<i64>>,
}

/// The permutation of a transpose that can be moved or dropped.
fn movable(course: &Course, State { graph, shapes }: &State, id: NodeId) -> Option<Permutation> {
    let (node, roles) = (&graph[id], course.job.roles);
    let &[input, order] = node.inputs() else { return None };
    if !node.is("Transpose") || order.is_control() || roles.is_fed(id) || !shapes[input].dtype.is_known() {
        return None;
    }
    Literal::behind(graph, roles, permutation_source(graph, id)?.0).filter(|_| !roles.is_fed(order.node))?;
    permutation_of(graph, id).filter(|order| shapes[input].shape.rank().is_none_or(|rank| rank == order.rank()))
}

/// A control edge can move up to the producer, unless that would lose which branch it waits for.
fn is_awaited_in_a_branch(graph: &Graph, transpose: NodeId, root: Output) -> bool {
    graph[root.node].op.layout_rule() == Some(&LayoutRule::Agnostic(Agnostic::Switch))
        && graph.readers(transpose).iter().any(|&reader| graph.source(reader).is_control())
}

impl Survey {
    pub fn new(course: &Course, state: &State) -> Self {
        let transposes = course.order.iter().filter_map(|&id| Some((id, movable(course, state, id)?))).collect();
        let (units, values, givers, takers, refusals, pinned, shapes_known) = Default::default();
        let mut survey = Self { units, values, givers, takers, refusals, transposes, pinned, shapes_known };
        let mut activity = Activity::new(&state.graph, course.job.roles);
        survey.find_units(course, state, &mut activity);
        survey.find_values(course, state, &mut activity);
        survey
    }

    fn find_units(&mut self, course: &Course, state: &State, activity: &mut Activity) {
        let (graph, job) = (&state.graph, course.job);
        let proven = Proven::new(Box::new(|| proven_facts(job.model, graph, job.roles)));
        let ranks = self.transposes.iter().map(|(_, order)| order.rank()).filter(|&rank| rank > 1).chain([4, 5]);
        let ranks = ranks.fold(0, |ranks, rank| ranks | 1 << rank);
        for &id in &course.order {
            let Some(rule) = graph[id].op.layout_rule() else { continue };
            match (Candidate { id, course, state, proven: &proven, ranks }).units(rule) {
                // What is computed ahead of time costs nothing in any layout.
                Ok(units) if !units[0].is_bound && activity.is_constant(id) => {}
                Ok(units) => self.units.extend(units),
                Err(refusal) => drop(self.refusals.insert(id, refusal)),
            }
        }
        for (index, unit) in self.units.iter().enumerate() {
            self.givers.extend(unit.outputs.iter().map(|&port| (unit.node.output(port), index)));
            self.takers.extend(unit.operands.iter().map(|operand| (Input::new(unit.node, operand.index), index)));
            let known = |port: usize| {
                let elements = proven.get(unit.node.index())?.get(port)?.value.as_ref()?.iter();
                Some((unit.node.output(port), elements.map(|size| (*size)?.int()).collect::<Option<_>>()?))
            };
            self.shapes_known.extend(unit.shape_output.and_then(known));
        }
    }

    fn find_values(&mut self, course: &Course, state: &State, activity: &mut Activity) {
        let (State { graph, shapes }, job) = (state, course.job);
        let mut through: HashMap<NodeId, (Output, Permutation)> = HashMap::default();
        let mut ranks: HashMap<Output, usize> = HashMap::default();
        // Only in a broken graph do two readers disagree about a rank. The second then sees no tensor at all.
        let mut has_rank = |root: Output, rank: usize| *ranks.entry(root).or_insert(rank) == rank;
        self.transposes.retain(|&(id, order)| {
            let input = graph[id].inputs()[0];
            let (root, path) =
                through.get(&input.node).copied().unwrap_or((input, Permutation::identity(order.rank())));
            has_rank(root, order.rank()) && through.insert(id, (root, path.then(order))).is_none()
        });

        let mut uses = Vec::new();
        for &id in &course.order {
            let is_needed = activity.is_needed(id);
            if let Some(&(root, path)) = through.get(&id) {
                if job.roles.of(id).is_some() || graph.readers(id).is_empty() || is_awaited_in_a_branch(graph, id, root)
                {
                    self.pinned.insert(id);
                    uses.push((root, Use { reader: Input::new(id, 0), path, taker: None, is_needed }));
                }
                continue;
            }
            for (index, &source) in graph[id].data_inputs().iter().enumerate() {
                let reader = Input::new(id, index);
                let taker = self.takers.get(&reader).copied();
                let direct = || {
                    let rank = shapes[source].shape.rank().or_else(|| Some(self.units[taker?].rank));
                    Some((
                        source,
                        Permutation::identity(rank.filter(|rank| (2..=Permutation::MAX_RANK).contains(rank))?),
                    ))
                };
                if let Some((root, path)) = through.get(&source.node).copied().or_else(direct) {
                    let fits = |&taker: &usize| self.units[taker].rank >= path.rank();
                    let found = Use { reader, path, taker: taker.filter(fits), is_needed };
                    uses.extend(has_rank(root, path.rank()).then_some((root, found)));
                }
            }
        }

        let assumed = Assumed::new(job.model, state, job.roles);
        let position: HashMap<NodeId, usize> = course.order.iter().copied().zip(0..).collect();
        uses.sort_by_cached_key(|(root, _)| (position[&root.node], root.port()));
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let (root, rank) = (uses[0].0, uses[0].1.path.rank());
            let fits =
                |&giver: &usize| self.units[giver].rank - self.units[giver].dropped.count_ones() as usize == rank;
            let giver = self.givers.get(&root).copied().filter(fits);
            if giver.is_some() || uses.iter().any(|(_, found)| found.taker.is_some() || !found.path.is_identity()) {
                self.values.push(Value {
                    root,
                    rank,
                    giver,
                    uses: uses.iter().map(|&(_, found)| found).collect_vec(),
                    size: assumed.size(shapes, root, rank),
                    is_constant: activity.is_constant(root.node),
                    is_literal: Literal::behind(graph, job.roles, root).is_some(),
                });
            }
        }
    }

    /// The order in which a use wants its value, if its reader works in `order(taker)`.
    pub fn wanted(&self, found: &Use, order: impl Fn(usize) -> Permutation) -> Permutation {
        found
            .taker
            .map_or(found.path, |taker| found.path.then(self.units[taker].reading(order(taker), found.path.rank())))
    }

    /// The order in which a value is made, if its producer works in `order(giver)`.
    pub fn made(&self, value: &Value, order: impl Fn(usize) -> Permutation) -> Permutation {
        value.giver.map_or(Permutation::identity(value.rank), |giver| self.units[giver].giving(order(giver)))
    }

    /// The pairs of units of one rank that an edge joins with nothing between: producer, then consumer.
    pub fn neighbours(&self) -> impl Iterator<Item = (usize, usize)> {
        self.values.iter().flat_map(move |value| {
            let is_whole = move |&unit: &usize| self.units[unit].rank == value.rank;
            let direct = value.uses.iter().filter(|found| found.path.is_identity());
            direct.filter_map(move |found| value.giver.filter(is_whole).zip(found.taker.filter(is_whole)))
        })
    }
}
