//! The shapes as Grappler infers them.
//!
//! Grappler knows less than the file declares: no rank behind a function call, and none of a feed unless it is
//! aggressive. To predict it, the strategy decides by these shapes, and uses the declared ones only to stay safe.

use std::cell::LazyCell;

use super::converters::Converters;
use crate::engine::{
    infer::{Inferred, Shapes, State, Tensor, View, infer},
    ir::{Graph, Output, Shape},
    passes::layout::{codes, context::Context, settings::Settings},
    trace::Remark,
};

pub struct GrapplerShapes(Shapes);

impl GrapplerShapes {
    /// Also returns a warning if the shapes do not fit together.
    pub fn infer(context: &Context, state: &State) -> (Self, Option<Remark>) {
        let job = context.job;
        let view = View::Grappler { trust_feeds: job.settings::<Settings>().aggressive };
        let Inferred { mut shapes, conflicts } = infer(job.model, &state.graph, job.roles, view);
        add_shapes_in_functions(context, state, &mut shapes);
        let warning = conflicts.first().map(|conflict| {
            let message = format!("TensorFlow's pass would give up on this graph: {}.", conflict.message);
            Remark::missed(&codes::TENSORFLOW_FAILS, conflict.node, message)
        });
        (Self(shapes), warning)
    }

    /// The shape that a tensor had before the strategy began. A converter's output counts as the tensor that it reads.
    pub fn of(&self, tensor: Output, graph: &Graph, converters: &Converters) -> &Shape {
        let is_converted = converters.get(tensor.node).is_some();
        let original = if is_converted { graph[tensor.node].data_inputs()[0] } else { tensor };
        &self.0[original].shape
    }
}

/// Grappler sees a function only once it is inlined, so there is nothing to predict inside one. Ranks are the declared
/// ones. Sizes may be written into the graph, so only those count that hold in every run.
fn add_shapes_in_functions(context: &Context, state: &State, shapes: &mut Shapes) {
    let job = context.job;
    let proven = LazyCell::new(|| infer(job.model, &state.graph, job.roles, View::Proven).shapes);
    for &id in &context.originals {
        if state.graph.body_of(id).is_none() {
            continue;
        }
        for (port, declared) in state.shapes.outputs(id).iter().enumerate() {
            let output = id.output(port);
            let rank_only = declared.shape.rank().map_or(Shape::ANY, Shape::of_rank);
            let shape = rank_only.merge(&proven[output].shape).unwrap_or(rank_only);
            shapes.set(output, Tensor::new(declared.dtype, shape));
        }
    }
}
