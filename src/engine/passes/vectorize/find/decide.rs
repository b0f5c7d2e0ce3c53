//! Decides whether one Map is vectorized, and how.

use foldhash::HashMap;
use itertools::Itertools;

use super::{
    Searched,
    blocked::Blocked,
    draws::{Split, split_off_draws},
    effects::{EffectSearch, Effects},
    map::DeclaredMap,
    route::{Route, is_uneven_batch},
    surroundings::{Downstream, check_long_enough, errors_ignored, integer_input, is_python_map, needs_random_access},
    unenforced::{UnenforcedShapes, unenforced_shapes},
    writers::Writers,
};
use crate::engine::{
    infer::{
        Context, Facts, View,
        datasets::{capture_count, element_tensors, is_fused},
        proven_facts_with_variables,
    },
    ir::{BodyId, Graph, NodeId, sorted_in},
    passes::{
        pass::Job,
        refusal::Refusal,
        vectorize::{
            codes,
            element_function::ElementFunction,
            gain::{Arrangement, Workload},
            own_batch::OwnBatch,
            settings::Settings,
        },
    },
};

/// All that the swap needs to know of a Map.
pub struct MatchedMap<'a> {
    /// Of a `MapAndBatch`, this is the Batch too.
    pub id: NodeId,
    pub function_name: &'a str,
    /// The part of the function that stays where the Map is, and runs on each element.
    pub draws: Option<ElementFunction>,
    /// What is to run on batches.
    pub function: ElementFunction,
}

pub struct Decider<'a, 'g> {
    job: Job<'a>,
    graph: &'g Graph,
    context: Context<'a>,
    /// By node: what holds in every run.
    proven: Vec<Facts>,
    unenforced: HashMap<NodeId, UnenforcedShapes>,
    effects: EffectSearch<'a>,
    writers: Writers,
    error_ignorers: Downstream,
    global_shuffles: Downstream,
    /// By inner pipeline's function: the dataset that runs it.
    callers: HashMap<BodyId, NodeId>,
}

impl<'a, 'g> Decider<'a, 'g> {
    pub fn new(job: Job<'a>, graph: &'g Graph, searched: &Searched) -> Self {
        let Searched { bodies, nodes, inner_pipelines } = searched;
        let proven = proven_facts_with_variables(job.model, graph, job.roles);
        let order = bodies.iter().flat_map(|&body| sorted_in(graph, body).order).collect_vec();
        let unenforced = if job.settings::<Settings>().assume_enforced {
            HashMap::default()
        } else {
            unenforced_shapes(job.model, graph, &order, &proven)
        };
        Self {
            job,
            graph,
            context: Context::new(job.model, View::Proven),
            unenforced,
            proven,
            effects: EffectSearch::new(&job.model.library),
            writers: Writers::find(&job.model.library, graph, nodes),
            error_ignorers: Downstream::new(graph, nodes, "IgnoreErrorsDataset"),
            global_shuffles: Downstream::new(graph, nodes, "GlobalShuffleDataset"),
            callers: inner_pipelines.iter().map(|(&caller, &body)| (body, caller)).collect(),
        }
    }

    /// Also returns the Batch that the Map needs for itself, if it cannot move down the route.
    pub fn decide(&mut self, id: NodeId, route: &Route) -> Result<(MatchedMap<'a>, Option<OwnBatch>), Blocked> {
        let (graph, library) = (self.graph, &self.job.model.library);
        route.check(graph, self.job.roles, id)?;
        if let Some(ignorer) = self.error_ignorers.of_any(self.with_callers(id)) {
            return Err(errors_ignored(graph, ignorer));
        }
        let declared = DeclaredMap::read(graph, library, &self.proven, id)?;
        declared.check_batchable(graph).map_err(|blocked| self.blame_padding(blocked, route.batch))?;
        let function_name = declared.function.signature.name.as_str();
        let effects = self.effects.of_function(function_name)?;
        self.writers.check(effects)?;
        self.check_enforced(declared.source.node)?;
        // The elements and the captured datasets of an inner pipeline come from outside its function.
        for caller in self.with_callers(id).skip(1) {
            for input in graph[caller].data_inputs() {
                self.check_enforced(input.node)?;
            }
        }

        let whole = declared.flattened(library, &mut self.effects);
        let Split { draws, rest } = split_off_draws(whole, &self.context, &mut self.effects)?;
        let obstacle = route.obstacle(graph, declared.source.node, &rest, effects);
        if obstacle.is_some() || route.reads_ahead {
            self.check_own_batch(id, route, &rest, effects)?;
        }

        let facts = rest.facts(&self.context);
        let workload = Workload::of(&rest, &facts, &rest.plan(&facts));
        let own_batch =
            obstacle.map(|(obstacle, because)| OwnBatch { size: workload.own_batch_size(), obstacle, because });
        if !self.job.settings::<Settings>().force {
            let has_own_batch = own_batch.is_some();
            if has_own_batch && let Some(caller) = self.with_callers(id).nth(1) {
                check_long_enough(self.job.model, graph, &self.proven, id, caller)?;
            }
            let batch_size = if has_own_batch || route.reads_ahead { None } else { self.batch_size(route.batch) };
            let keeps_draws = draws.is_some();
            let follows_python = !keeps_draws && is_python_map(self.job.model, graph, declared.source.node);
            workload.check_gain(Arrangement { has_own_batch, keeps_draws, follows_python, batch_size })?;
        }
        Ok((MatchedMap { id, function_name, draws, function: rest }, own_batch))
    }

    /// The node, and then the datasets that run the inner pipelines that it is in, from the inside out.
    fn with_callers(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |&id| self.callers.get(&self.graph.body_of(id)?).copied())
    }

    fn check_own_batch(
        &self,
        id: NodeId,
        route: &Route,
        function: &ElementFunction,
        effects: Effects,
    ) -> Result<(), Blocked> {
        if let Some(shuffle) = self.global_shuffles.of_any(self.with_callers(id)) {
            return Err(needs_random_access(self.graph, shuffle));
        }
        if element_tensors(&self.graph[id]).len() != function.results.len() {
            return Err(Refusal::new(&codes::DAMAGED, "it does not declare the dtypes of its results").into());
        }
        // The user's Batch would have shown that the results fit together. Nothing shows that for a Batch of our own.
        self.check_enforced(id)?;
        route.check_reading_ahead(self.graph, function, effects)
    }

    fn check_enforced(&self, dataset: NodeId) -> Result<(), Blocked> {
        let Some(unenforced) = self.unenforced.get(&dataset) else { return Ok(()) };
        let because = format!(
            "nothing checks the shape that `{}` claims for its elements, so they may not fit one batch",
            self.graph[unenforced.declared_by].name
        );
        let hint = "Give that shape with tf.ensure_shape, which checks it, in place of set_shape.";
        Err(Blocked::by(unenforced.declared_by, Refusal::new(&codes::UNKNOWN_SHAPE, because).hint(hint)))
    }

    /// Above a Batch that pads, shapes vary on purpose, and asking for `ensure_shape` would mislead.
    fn blame_padding(&self, blocked: Blocked, batch: NodeId) -> Blocked {
        if !is_uneven_batch(&self.graph[batch]) || blocked.refusal.code != &codes::UNKNOWN_SHAPE {
            return blocked;
        }
        let because =
            format!("`{}` evens out its elements, and the function would see the padding", self.graph[batch].name);
        Blocked::by(batch, Refusal::new(&codes::UNEVEN_BATCH, because).hint("Pad inside the map, and use batch."))
    }

    fn batch_size(&self, batch: NodeId) -> Option<i64> {
        let node = &self.graph[batch];
        let captures = if is_fused(node) { capture_count(node) } else { 0 };
        integer_input(self.graph, &self.proven, batch, 1 + captures)
    }
}
