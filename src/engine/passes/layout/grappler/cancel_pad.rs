//! The phase `cancel-pad`: cancels a transpose and its inverse that have only a `Pad` between them, by permuting the
//! paddings instead. Unlike `cancel-pairs`, it also takes the transposes that came with the file.
//!
//! ```text
//! Transpose → Pad → Transpose    becomes    Identity → Pad → Identity
//! ```

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::{
    base::words,
    engine::{
        ir::{AttrBuf, Constant, DType, Graph, NodeId, Op},
        passes::{
            layout::{codes, context::Context},
            refusal::Refusal,
        },
        trace::{Halt, Patch, Recorder, Remark},
    },
};

/// A constant is not read if it is for more axes than this.
const MAX_AXES: i64 = 64;
/// A row of the paddings says how much goes before an axis, and how much after it.
const ROW_LENGTH: usize = 2;

/// A `Pad` that reads a transpose, and that a transpose reads.
#[derive(Clone, Copy)]
struct Pattern {
    before: NodeId,
    pad: NodeId,
    first_after: NodeId,
}

/// A pattern that has passed every test.
struct Cancellation {
    before: NodeId,
    pad: NodeId,
    /// All consumers of the `Pad`.
    after: Vec<NodeId>,
    /// The `Const` that holds the paddings.
    paddings: NodeId,
    new_paddings: Vec<i64>,
}

impl Cancellation {
    fn transposes(&self) -> impl Iterator<Item = NodeId> {
        [self.before].into_iter().chain(self.after.iter().copied())
    }
}

pub fn run(context: &Context, recorder: &mut Recorder) -> Result<(), Halt> {
    // All patterns are judged before any is rewritten, as Grappler judges them.
    let graph = &recorder.graph;
    let mut seen_pads = HashSet::default();
    let mut verdicts = Vec::new();
    for id in context.current_nodes(graph) {
        if let Some(pattern) = pattern_ending_at(graph, id)
            && seen_pads.insert(pattern.pad)
        {
            verdicts.push((pattern.pad, judge(context, graph, pattern)));
        }
    }

    // For each transpose that has become an Identity, the Pad around which it was cancelled.
    let mut cancelled_around: HashMap<NodeId, NodeId> = HashMap::default();
    for (pad, verdict) in verdicts {
        match verdict.and_then(|found| check_still_there(&recorder.graph, found, &cancelled_around)) {
            Ok(cancellation) => {
                cancelled_around.extend(cancellation.transposes().map(|transpose| (transpose, pad)));
                recorder.rewrite(|patch| cancel(patch, &cancellation))?;
            }
            Err(refusal) => {
                let outcome = format!("The transposes around `{}` stay", recorder.graph[pad].name);
                recorder.remark(refusal.remark(pad, &outcome));
            }
        }
    }
    Ok(())
}

fn pattern_ending_at(graph: &Graph, first_after: NodeId) -> Option<Pattern> {
    if !graph[first_after].is("Transpose") {
        return None;
    }
    let pad = graph[first_after].input(0)?.node;
    if !graph[pad].is("Pad") && !graph[pad].is("PadV2") {
        return None;
    }
    let before = graph[pad].input(0)?.node;
    if !graph[before].is("Transpose") {
        return None;
    }
    Some(Pattern { before, pad, first_after })
}

fn judge(context: &Context, graph: &Graph, pattern: Pattern) -> Result<Cancellation, Refusal> {
    let Pattern { before, pad, first_after } = pattern;
    let blocked = |because| Refusal::new(&codes::PAD_BLOCKED, because);

    if graph.data_readers(before).count() != 1 {
        return Err(blocked("the one above it has another consumer"));
    }
    let (Some(first), Some(second)) = (argument_entries(graph, before), argument_entries(graph, first_after)) else {
        return Err(blocked("a permutation is not a constant"));
    };
    if !are_inverses(&first, &second) {
        return Err(blocked("they do not undo each other"));
    }
    let old_paddings = match argument_entries(graph, pad) {
        Some(entries) if entries.len() == ROW_LENGTH * second.len() => entries,
        _ => return Err(blocked("its paddings are not a constant")),
    };
    let paddings = graph[pad].data_inputs()[1].node;
    if graph.data_readers(paddings).count() != 1 {
        return Err(blocked("another node shares its paddings").hint("Give the Pad a constant of its own."));
    }
    let after = graph.data_readers(pad).sorted().map(|reader| reader.node).collect_vec();
    let is_like_first_after = |id| graph[id].is("Transpose") && argument_entries(graph, id).as_ref() == Some(&second);
    if !after.iter().copied().all(is_like_first_after) {
        return Err(blocked("not all of its consumers are the same transpose"));
    }
    let has_int64_argument = |&id: &NodeId| argument(graph, id).is_some_and(|constant| constant.dtype == DType::INT64);
    if [before, pad].iter().chain(&after).any(has_int64_argument) {
        let refusal = Refusal::new(&codes::GRAPPLER_MISSES, "Grappler does not read int64 permutations or paddings");
        return Err(refusal.hint("Make them int32."));
    }
    for id in [pad, before, paddings] {
        check_not_preserved(context, graph, id)?;
    }

    let old_row = |axis: i64| &old_paddings[ROW_LENGTH * axis as usize..][..ROW_LENGTH];
    let new_paddings = second.iter().flat_map(|&axis| old_row(axis)).copied().collect();
    Ok(Cancellation { before, pad, after, paddings, new_paddings })
}

/// The constant at input 1: the permutation of a `Transpose`, or the paddings of a `Pad`.
fn argument(graph: &Graph, id: NodeId) -> Option<Constant<'_>> {
    graph[graph[id].input(1)?.node].constant()
}

/// `None` unless the argument is an int32 or int64 constant.
fn argument_entries(graph: &Graph, id: NodeId) -> Option<Vec<i64>> {
    let constant = argument(graph, id)?;
    if !constant.dtype.is_index() {
        return None;
    }
    constant.ints(ROW_LENGTH as i64 * MAX_AXES)
}

/// An entry that is out of range means no.
fn are_inverses(first: &[i64], second: &[i64]) -> bool {
    let is_undone = |(axis, &moved): (usize, &i64)| match usize::try_from(moved) {
        Ok(moved) => second.get(moved) == Some(&(axis as i64)),
        Err(_) => false,
    };
    first.len() == second.len() && first.iter().enumerate().all(is_undone)
}

fn check_not_preserved(context: &Context, graph: &Graph, id: NodeId) -> Result<(), Refusal> {
    let Some(role) = context.job.roles.of(id) else { return Ok(()) };
    let because = format!(
        "`{}` is {}; TensorFlow would cancel them all the same, and change what it means",
        graph[id].name,
        role.participle()
    );
    Err(Refusal::new(&codes::TENSORFLOW_WRONG, because))
}

/// A transpose between two `Pad` nodes is in two patterns, and can be cancelled only once.
fn check_still_there(
    graph: &Graph,
    cancellation: Cancellation,
    cancelled_around: &HashMap<NodeId, NodeId>,
) -> Result<Cancellation, Refusal> {
    let Some(&other_pad) = cancellation.transposes().find_map(|id| cancelled_around.get(&id)) else {
        return Ok(cancellation);
    };
    let other_pad = &graph[other_pad].name;
    let because =
        format!("one was cancelled around `{other_pad}`; TensorFlow would spend it twice, and change the shape");
    Err(Refusal::new(&codes::TENSORFLOW_WRONG, because))
}

fn cancel(patch: &mut Patch, cancellation: &Cancellation) -> Remark {
    let &Cancellation { before, pad, ref after, paddings, ref new_paddings } = cancellation;
    let dims = [(new_paddings.len() / ROW_LENGTH) as i64, ROW_LENGTH as i64];
    let value = AttrBuf::int32_tensor(&dims, new_paddings.iter().map(|&size| size as i32));
    patch.set_attr(paddings, "value", Some(value));
    for transpose in cancellation.transposes() {
        turn_into_identity(patch, transpose);
    }

    // The two tensors between the transposes now have the order of axes of those outside.
    let source = patch.graph[before].inputs()[0];
    patch.set_tensor(before.output(0), patch.shapes[source].clone());
    patch.set_tensor(pad.output(0), patch.shapes[after[0].output(0)].clone());

    let rows = words::list(new_paddings.chunks(ROW_LENGTH).map(words::list));
    let message = format!(
        "The transposes around `{}` undo each other, so they become Identity and its paddings become {rows}.",
        patch.graph[pad].name
    );
    Remark::applied(&codes::PAD_CANCELLED, pad, message)
}

/// The node keeps its name, its first input and its control inputs.
fn turn_into_identity(patch: &mut Patch, transpose: NodeId) {
    let node = &patch.graph[transpose];
    let inputs = [node.inputs()[0]].into_iter().chain(node.control_inputs().map(NodeId::control)).collect();
    patch.set_op(transpose, Op::named("Identity"), inputs);
    patch.set_attr(transpose, "Tperm", None);
}
