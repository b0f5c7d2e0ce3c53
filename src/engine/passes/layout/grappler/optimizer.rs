//! The state that the phases hand on to each other.

use super::{
    candidate::Candidate,
    convert,
    converters::Converters,
    insert::{Inserter, Templates},
    plan::Decision,
    shapes::GrapplerShapes,
};
use crate::engine::{
    infer::{OpFacts, State},
    ir::{Graph, NodeId, Output},
    passes::{
        layout::{context::Context, ranks::LAYOUT_RANKS},
        refusal::Refusal,
    },
    trace::{Halt, Recorder},
};

pub struct Optimizer<'a> {
    pub context: &'a Context<'a>,
    pub converters: Converters,
    /// The nodes that were left alone, in the order of visiting. They explain why the transposes beside them stay.
    pub refusals: Vec<(NodeId, Refusal)>,
    grappler_shapes: &'a GrapplerShapes,
    templates: Templates,
}

impl<'a> Optimizer<'a> {
    pub fn new(context: &'a Context<'a>, grappler_shapes: &'a GrapplerShapes, graph: &Graph) -> Self {
        Self {
            context,
            converters: Converters::new(graph),
            refusals: Vec::new(),
            grappler_shapes,
            templates: Templates::default(),
        }
    }

    pub fn candidate<'b>(&'b self, state: &'b State, id: NodeId) -> Candidate<'b> {
        Candidate {
            id,
            node: &state.graph[id],
            context: self.context,
            state,
            grappler_shapes: self.grappler_shapes,
            converters: &self.converters,
        }
    }

    /// Converts the node, or records why it is left alone.
    pub fn carry_out(&mut self, recorder: &mut Recorder, id: NodeId, decision: Decision) -> Result<(), Halt> {
        match decision {
            Ok(plan) => {
                if !self.converters.has_converted_any() {
                    recorder.make_room(expected_new_nodes(self.context, recorder));
                }
                let inserter =
                    Inserter::new(self.context, self.grappler_shapes, &mut self.converters, &mut self.templates);
                convert::apply(inserter, recorder, plan)
            }
            Err(refusal) => {
                let outcome = ["`", &recorder.graph[id].name, "` is left alone"].concat();
                recorder.remark(refusal.remark(id, &outcome));
                self.refusals.push((id, refusal));
                Ok(())
            }
        }
    }
}

/// Each image that enters or leaves a node with a rule may get a transpose, and the constant with its permutation.
fn expected_new_nodes(context: &Context, State { graph, shapes }: &State) -> usize {
    const NODES_PER_EDGE: usize = 2;
    let is_image = |tensor: &Output| shapes[*tensor].shape.rank().is_some_and(|rank| LAYOUT_RANKS.contains(&rank));
    let mut edges = 0;
    for &id in context.originals.iter().filter(|&&id| graph[id].op.grappler_rule().is_some()) {
        if is_image(&id.output(0)) {
            edges += graph[id].data_inputs().iter().copied().filter(is_image).count() + graph.readers(id).len();
        }
    }
    NODES_PER_EDGE * edges
}
