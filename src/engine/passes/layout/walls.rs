//! Finds the walls between converted nodes, and takes down those that `layout.assume_supported` names.
//!
//! A wall is a connected stretch of nodes that keep the old layout, with transposes all round it. Some of its nodes are
//! blockers, and the others would follow. Its transposes go only if all its blockers do.
//!
//! ```text
//! Conv → T⁻¹ → Resize → Relu → T → Conv    with Resize assumed:    Conv → Resize → Relu → Conv
//! ```

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Settings, Strategy, codes, context::Context, ranks::LAYOUT_RANKS};
use crate::{
    base::words,
    engine::{
        infer::{Layout, LayoutRule, OpFacts, State, cost},
        ir::{NodeId, Op, Output},
        trace::{Code, Evidence, Halt, Patch, PhaseInfo, Recorder, Remark, Subject, Wall},
    },
};

pub static ASSUME: PhaseInfo = PhaseInfo {
    name: "assume",
    title: "Assume support",
    short_title: "Assume",
    purpose: "The ops in layout.assume_supported count as working in the new layout, so the transposes round them go.",
};

/// `first_remark` is the index of the strategy's first remark.
pub fn run(context: &Context, first_remark: usize, recorder: &mut Recorder) -> Result<(), Halt> {
    let walls = Finder::new(context, recorder, &recorder.trace().remarks[first_remark..]).all();
    let assumed = &context.job.settings::<Settings>().assume_supported;
    let is_assumed = |id: &NodeId| assumed.iter().any(|op| recorder.graph[*id].is(op));
    let (falling, standing): (Vec<_>, Vec<_>) =
        walls.into_iter().partition(|wall| wall.blockers.iter().all(is_assumed));
    recorder.report_walls(standing);
    if assumed.is_empty() {
        return Ok(());
    }
    recorder.phase_giving(&ASSUME, "no gain", |recorder| {
        for wall in &falling {
            take_down(context, wall, recorder)?;
        }
        recorder.withdraw_misses(&falling.iter().flat_map(|wall| wall.transposes.iter().copied()).collect());
        Ok(())
    })
}

fn take_down(context: &Context, wall: &Wall, recorder: &mut Recorder) -> Result<(), Halt> {
    // The wall's tensors no longer have the shapes that its ops give.
    recorder.stop_verifying();
    let is_trial = recorder.is_trial();
    let format = context.new_format(LAYOUT_RANKS[0]);
    let ops = wall.blockers.iter().map(|&id| recorder.graph[id].op.to_string()).unique().join(" and ");
    recorder.rewrite(|patch| {
        for &transpose in &wall.transposes {
            bypass(context, patch, transpose);
        }
        // Under its own name, the op would silently work on the wrong axes.
        if !is_trial {
            for &id in &wall.blockers {
                let op = Op::named(&format!("{}In{format}", patch.graph[id].op));
                patch.set_op(id, op, patch.graph[id].inputs().iter().copied().collect());
            }
        }
        let transposes = words::count(wall.transposes.len(), "transpose");
        let message = format!("If {ops} worked in {format}, {transposes} could go. TensorFlow has no such op, and would refuse this graph.");
        Remark::applied(&codes::ASSUMED, Subject::group(wall.blockers.iter().copied()), message)
            .with_evidence(Evidence::related("spared", wall.transposes.iter().copied()))
    })
}

fn bypass(context: &Context, patch: &mut Patch, transpose: NodeId) {
    // Two walls can share a transpose.
    if !patch.graph.contains(transpose) {
        return;
    }
    let source = patch.graph[transpose].inputs()[0];
    for reader in patch.graph.data_readers(transpose).collect_vec() {
        patch.rewire(reader, source);
    }
    patch.remove_unread(transpose, |graph, id| {
        context.job.roles.of(id).is_none() && (id == transpose || graph[id].is("Const"))
    });
}

struct Finder<'a> {
    context: &'a Context<'a>,
    state: &'a State,
    remarks: &'a [Remark],
    /// By node: the code with which the strategy left it alone. Filled when the first stretch is met.
    misses: Option<HashMap<NodeId, &'static Code>>,
    seen: HashSet<NodeId>,
}

impl<'a> Finder<'a> {
    fn new(context: &'a Context, state: &'a State, remarks: &'a [Remark]) -> Self {
        Self { context, state, remarks, misses: None, seen: HashSet::default() }
    }

    fn all(mut self) -> Vec<Wall> {
        let graph = &self.state.graph;
        let mut walls = Vec::new();
        for id in self.context.current_nodes(graph) {
            if !self.leaves(id, self.context.new_layout) {
                continue;
            }
            for reader in graph.data_readers(id) {
                if !self.seen.contains(&reader.node) {
                    walls.extend(self.wall_at(reader.node));
                }
            }
        }
        walls
    }

    /// Whether a node is a transpose out of this layout, and nothing keeps it from going.
    fn leaves(&self, id: NodeId, layout: Layout) -> bool {
        let graph = &self.state.graph;
        graph[id].is("Transpose")
            && self.context.job.roles.of(id).is_none()
            && cost::permutation_of(graph, id).and_then(Layout::converted_by) == Some(layout)
    }

    fn is_image(&self, tensor: Output) -> bool {
        let has_layout = self.state.shapes[tensor].shape.rank().is_some_and(|rank| LAYOUT_RANKS.contains(&rank));
        has_layout && self.state.graph.constant_behind(tensor.node).is_none()
    }

    /// Follows the images from `start`, both ways, up to the transposes. `None` if no op's support would remove those.
    fn wall_at(&mut self, start: NodeId) -> Option<Wall> {
        let graph = &self.state.graph;
        let mut members = vec![start];
        let mut transposes = Vec::new();
        self.seen.insert(start);
        let mut next = 0;
        while let Some(&id) = members.get(next) {
            next += 1;
            let producers = graph[id].data_inputs().iter().filter(|&&input| self.is_image(input));
            let above = producers.map(|input| (input.node, self.context.new_layout));
            let readers = graph.data_readers(id).filter(|&reader| self.is_image(graph.source(reader)));
            let below = readers.map(|reader| (reader.node, self.context.old_layout()));
            for (neighbour, layout) in above.chain(below).collect_vec() {
                if self.leaves(neighbour, layout) {
                    transposes.push(neighbour);
                } else if self.seen.insert(neighbour) {
                    members.push(neighbour);
                }
            }
        }

        let is_immovable = |&id: &NodeId| {
            let node = &graph[id];
            self.context.job.roles.of(id).is_some()
                || node.is_port()
                || node.op.is_layout_sensitive()
                || node.is("Transpose")
                || !node.callees().is_empty()
        };
        if members.iter().any(is_immovable) {
            return None;
        }
        members.retain(|&id| self.blocks(id));
        members.sort();
        let transposes = transposes.into_iter().unique().collect();
        if members.is_empty() { None } else { Some(Wall { blockers: members, transposes }) }
    }

    /// Whether the node would keep its layout even if all its neighbours changed theirs.
    fn blocks(&mut self, id: NodeId) -> bool {
        let op = &self.state.graph[id].op;
        let rule = match self.context.job.settings::<Settings>().strategy {
            Strategy::Grappler => op.grappler_rule(),
            Strategy::Optimal => op.layout_rule(),
        };
        if !matches!(rule, Some(LayoutRule::Agnostic(_))) {
            return true;
        }
        let misses = self.misses.get_or_insert_with(|| {
            let missed = self.remarks.iter().filter(|remark| remark.is_missed());
            missed.filter_map(|remark| Some((remark.subject.node()?, remark.code))).collect()
        });
        misses.get(&id).is_some_and(|&code| code != &codes::NO_TRANSPOSE_ABOVE && code != &codes::NO_GAIN)
    }
}
