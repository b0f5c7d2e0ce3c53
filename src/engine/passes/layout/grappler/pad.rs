//! Cancels a transpose and its inverse that have only a Pad between them, by permuting the paddings instead.
//!
//! ```text
//! Transpose → Pad → Transpose    becomes    Identity → Pad → Identity
//! ```

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::survey::Survey;
use crate::{
    base::words,
    engine::{
        ir::{AttrBuf, DType, Graph, NodeId, Op},
        passes::{layout::codes, refusal::Refusal},
        trace::{Halt, Patch, Recorder, Remark},
    },
};

/// The most axes that a permutation is read for.
const MAX_AXES: i64 = 64;

struct Match {
    before: NodeId,
    pad: NodeId,
    after: Vec<NodeId>,
    paddings: NodeId,
    /// The new rows.
    rows: Vec<i64>,
}

impl Match {
    fn transposes(&self) -> impl Iterator<Item = NodeId> {
        [self.before].into_iter().chain(self.after.iter().copied())
    }
}

pub fn cancel_around(survey: &Survey, recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let read = |id: NodeId, ops: &[&str]| {
        Some(graph[id].input(0)?.node).filter(|&input| ops.contains(&graph[input].op.name()))
    };
    let sandwich = |after| {
        let pad = read(after, &["Pad", "PadV2"])?;
        Some((read(pad, &["Transpose"])?, pad, after))
    };
    let mut seen_pads = HashSet::default();
    let transposes = survey.ids(graph).filter(|&id| graph[id].is("Transpose"));
    let sandwiches = transposes.filter_map(sandwich).filter(|&(_, pad, _)| seen_pads.insert(pad));
    // All are judged on the graph as it is now, as Grappler judges them.
    let verdicts = sandwiches.map(|(before, pad, after)| (pad, judge(survey, graph, before, pad, after))).collect_vec();

    let mut spent: HashMap<NodeId, NodeId> = HashMap::default();
    for (pad, verdict) in verdicts {
        let verdict = verdict.and_then(|found| {
            let Some(&other) = found.transposes().find_map(|id| spent.get(&id)) else { return Ok(found) };
            let other = &recorder.graph[other].name;
            let because =
                format!("one was cancelled around `{other}`; TensorFlow would spend it twice, and change the shape");
            Err(Refusal::new(&codes::TENSORFLOW_WRONG, because))
        });
        match verdict {
            Ok(found) => {
                spent.extend(found.transposes().map(|id| (id, pad)));
                recorder.rewrite(|patch| rewrite(patch, &found))?;
            }
            Err(refusal) => {
                let outcome = format!("The transposes around `{}` stay", recorder.graph[pad].name);
                recorder.remark(refusal.remark(pad, &outcome));
            }
        }
    }
    Ok(())
}

fn judge(survey: &Survey, graph: &Graph, before: NodeId, pad: NodeId, first_after: NodeId) -> Result<Match, Refusal> {
    let blocked = |because| Refusal::new(&codes::PAD_BLOCKED, because);
    let mut any_int64 = false;
    let mut argument = |id: NodeId| {
        let constant = graph[graph[id].input(1)?.node].constant()?;
        any_int64 |= constant.dtype == DType::INT64;
        constant.ints(2 * MAX_AXES).filter(|_| constant.dtype.is_index())
    };

    if graph.data_readers(before).count() != 1 {
        return Err(blocked("the one above it has another consumer"));
    }
    let (inward, outward) =
        argument(before).zip(argument(first_after)).ok_or(blocked("a permutation is not a constant"))?;
    let undone = |(axis, &moved): (usize, &i64)| {
        usize::try_from(moved).is_ok_and(|moved| outward.get(moved) == Some(&(axis as i64)))
    };
    if inward.len() != outward.len() || !inward.iter().enumerate().all(undone) {
        return Err(blocked("they do not undo each other"));
    }
    let old_rows = argument(pad)
        .filter(|rows| rows.len() == 2 * outward.len())
        .ok_or(blocked("its paddings are not a constant"))?;
    let paddings = graph[pad].data_inputs()[1].node;
    if graph.data_readers(paddings).count() != 1 {
        return Err(blocked("another node shares its paddings").hint("Give the Pad a constant of its own."));
    }
    let mut after = Vec::new();
    for reader in graph.data_readers(pad).sorted() {
        if !graph[reader.node].is("Transpose") || argument(reader.node).as_ref() != Some(&outward) {
            return Err(blocked("not all of its consumers are the same transpose"));
        }
        after.push(reader.node);
    }
    if any_int64 {
        let refusal = Refusal::new(&codes::GRAPPLER_MISSES, "Grappler does not read int64 permutations or paddings");
        return Err(refusal.hint("Make them int32."));
    }
    if let Some((id, role)) = [pad, before, paddings].into_iter().find_map(|id| Some((id, survey.job.roles.of(id)?))) {
        let (name, role) = (&graph[id].name, role.participle());
        let because =
            format!("`{name}` is {role}; TensorFlow would cancel them all the same, and change what it means");
        return Err(Refusal::new(&codes::TENSORFLOW_WRONG, because));
    }
    let rows = outward.iter().flat_map(|&axis| &old_rows[2 * axis as usize..][..2]).copied().collect();
    Ok(Match { before, pad, after, paddings, rows })
}

fn rewrite(patch: &mut Patch, found: &Match) -> Remark {
    let Match { before, pad, after, paddings, rows } = found;
    let value = AttrBuf::int32_tensor(&[rows.len() as i64 / 2, 2], rows.iter().map(|&size| size as i32));
    patch.set_attr(*paddings, "value", Some(value));
    for transpose in found.transposes() {
        let node = &patch.graph[transpose];
        let inputs = node.inputs()[..1].iter().copied().chain(node.control_inputs().map(NodeId::control)).collect();
        patch.set_op(transpose, Op::named("Identity"), inputs);
        patch.set_attr(transpose, "Tperm", None);
    }
    patch.set_tensor(before.output(0), patch.shapes[patch.graph[*before].inputs()[0]].clone());
    patch.set_tensor(pad.output(0), patch.shapes[after[0].output(0)].clone());

    let rows = words::list(rows.chunks(2).map(words::list));
    let message = format!(
        "The transposes around `{}` undo each other, so they become Identity and its paddings become {rows}.",
        patch.graph[*pad].name
    );
    Remark::applied(&codes::PAD_CANCELLED, *pad, message)
}
