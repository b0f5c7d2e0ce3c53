//! The phase `cancel-pairs`: deletes the inserted converters that meet back to back.
//!
//! ```text
//! producer → exit converter → entry converter → consumer    becomes    producer → consumer
//! ```

use foldhash::HashMap;

use super::{
    converters::{Converter, ConverterOp, Converters, Side},
    optimizer::Optimizer,
};
use crate::{
    base::words,
    engine::{
        infer::{Size, State},
        ir::{Graph, Input, Output},
        passes::layout::{codes, context::Context},
        trace::{Edge, Evidence, Halt, Patch, Recorder, Remark},
    },
};

/// Two converters of one rank, of which the first feeds the second.
struct Pair {
    /// The tensor that `exit` reads.
    source: Output,
    exit: Converter,
    entry: Converter,
    /// The input that reads `entry`.
    reader: Input,
}

pub fn run(optimizer: &Optimizer, recorder: &mut Recorder) -> Result<(), Halt> {
    let mut descriptions = Descriptions { context: optimizer.context, of_transposes: HashMap::default() };
    // Any order gives the same graph. The order of the nodes lets the user follow from top to bottom.
    for &consumer in &optimizer.context.originals {
        for index in 0..recorder.graph[consumer].data_inputs().len() {
            let Some(pair) = pair_before(&recorder.graph, &optimizer.converters, Input::new(consumer, index)) else {
                continue;
            };
            if pair.exit.op == pair.entry.op {
                let description = descriptions.of(recorder, &pair);
                recorder.rewrite(|patch| cancel(patch, &pair, description))?;
            } else if pair.exit.op == ConverterOp::VecPermute && pair.entry.op == ConverterOp::DimMap {
                let remark = unlike_pair(&recorder.graph, &pair);
                recorder.remark(remark);
            }
        }
    }
    Ok(())
}

fn pair_before(graph: &Graph, converters: &Converters, reader: Input) -> Option<Pair> {
    let entry = converters.get(graph.source(reader).node)?;
    if entry.side != Side::Entry {
        return None;
    }
    let exit = converters.get(graph[entry.id].data_inputs()[0].node)?;
    if exit.rank != entry.rank {
        return None;
    }
    Some(Pair { source: graph[exit.id].data_inputs()[0], exit, entry, reader })
}

/// `description` completes "the two …".
fn cancel(patch: &mut Patch, pair: &Pair, description: &str) -> Remark {
    let edge = Edge { producer: pair.source.node, consumer: pair.reader.node };
    let producer = &patch.graph[edge.producer].name;
    let consumer = &patch.graph[edge.consumer].name;
    let message = ["`", consumer, "` now reads `", producer, "` directly: the two ", description, "."].concat();

    patch.rewire(pair.reader, pair.source);
    for converter in [pair.entry.id, pair.exit.id] {
        let permutation = patch.graph[converter].input(1);
        patch.remove(converter);
        if let Some(permutation) = permutation {
            patch.remove(permutation.node);
        }
    }
    Remark::applied(&codes::PAIR_CANCELLED, edge, message)
}

fn unlike_pair(graph: &Graph, pair: &Pair) -> Remark {
    let message = format!(
        "The converters between `{}` and `{}` stay, because one permutes sizes and the other renumbers axes; \
         TensorFlow would cancel them all the same.",
        graph[pair.source.node].name, graph[pair.reader.node].name
    );
    Remark::missed(&codes::UNLIKE_PAIR, pair.entry.id, message)
        .with_evidence(Evidence::related("converter", [pair.exit.id]))
        .with_evidence(Evidence::related("consumer", [pair.reader.node]))
}

/// Describes cancelled pairs. A few sizes recur throughout a network, so each text is made only once.
struct Descriptions<'a> {
    context: &'a Context<'a>,
    /// By rank, and by the amount that the two transposes copied.
    of_transposes: HashMap<(usize, Size), String>,
}

impl Descriptions<'_> {
    /// Completes "the two …".
    fn of(&mut self, State { shapes, .. }: &State, pair: &Pair) -> &str {
        if pair.entry.op != ConverterOp::Transpose {
            return "permutations of the shape between them undo each other";
        }
        let rank = pair.entry.rank;
        let copied: Size = [pair.exit.id, pair.entry.id].into_iter().map(|id| shapes[id.output(0)].size()).sum();
        self.of_transposes.entry((rank, copied)).or_insert_with(|| {
            let first = words::list(self.context.new_to_old(rank));
            let second = words::list(self.context.old_to_new(rank));
            let cost = if copied.exact { format!(", and copied {copied} per run") } else { String::new() };
            format!("transposes between them, {first} then {second}, undo each other{cost}")
        })
    }
}
