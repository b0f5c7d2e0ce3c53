//! The bridge's own variable op, which tells its runtime when a copy on the device may be stale.

use itertools::Itertools;
use smol_str::format_smolstr;

use super::{codes, needed::Needed};
use crate::engine::{
    ir,
    ir::{AttrBuf, Graph, Input, Op, Roles},
    trace::{Evidence, Halt, Recorder, Remark},
};

const CAPTURED_OP: &str = "NGraphVariable";

pub fn capture(recorder: &mut Recorder) -> Result<(), Halt> {
    for id in recorder.graph.ids().filter(|&id| recorder.graph[id].is("VariableV2")).collect_vec() {
        recorder.rewrite(|patch| {
            patch.set_op(id, Op::named(CAPTURED_OP), patch.graph[id].inputs().into());
            patch.set_attr(id, "just_looking", Some(AttrBuf::flag(false)));
            let message = format!(
                "`{}` becomes an {CAPTURED_OP}, which tells the backend when its value changes.",
                patch.graph[id].name
            );
            Remark::applied(&codes::CAPTURED, id, message)
        })?;
    }
    Ok(())
}

/// An op that we do not know may write too.
fn may_write(graph: &Graph, reader: Input) -> bool {
    let node = &graph[reader.node];
    let Some(arguments) = node.op.signature().map(|op| &op.input_arg) else { return true };
    let reaches =
        |&count: &usize| ir::tensor_count(&arguments[..=count], node).is_some_and(|inputs| reader.index() < inputs);
    (0..arguments.len()).find(reaches).is_none_or(|argument| arguments[argument].is_ref)
}

/// Only the nodes that the fetches need count, as variables and as writers.
pub fn track(roles: &Roles, needed: &Needed, recorder: &mut Recorder) -> Result<(), Halt> {
    let variables =
        recorder.graph.ids().filter(|&id| recorder.graph[id].is(CAPTURED_OP) && needed.contains(id)).collect_vec();
    for (number, id) in variables.into_iter().enumerate() {
        let graph = &recorder.graph;
        let name = graph[id].name.clone();
        if let Some(writer) =
            graph.data_readers(id).filter(|&reader| needed.contains(reader.node) && may_write(graph, reader)).min()
        {
            let message = format!(
                "The backend must fetch `{name}` again after each run, because `{}` may write to it.",
                graph[writer.node].name
            );
            recorder.remark(
                Remark::missed(&codes::VARIABLE_WRITTEN, id, message)
                    .with_evidence(Evidence::related("writer", [writer.node])),
            );
            continue;
        }
        recorder.rewrite(|patch| {
            let mut looking = id;
            if roles.of(id).is_none() {
                let free = (number..)
                    .map(|number| format_smolstr!("{name}/peek/_{number}"))
                    .find(|name| patch.graph.named(name).is_none());
                looking = patch.add_with_outputs(
                    patch.graph[id].renamed(free.unwrap_or_default()),
                    patch.shapes.outputs(id).to_vec(),
                );
                for reader in patch.graph.readers(id).iter().copied().sorted() {
                    patch.rewire(
                        reader,
                        if patch.graph.source(reader).is_control() { looking.control() } else { looking.output(0) },
                    );
                }
                patch.remove(id);
            }
            patch.set_attr(looking, "just_looking", Some(AttrBuf::flag(true)));
            if patch.graph[looking].text_attr("shared_name").is_none_or(str::is_empty) {
                patch.set_attr(looking, "shared_name", Some(AttrBuf::text(&name)));
            }
            Remark::applied(
                &codes::TRACKED,
                looking,
                format!("Nothing writes to `{name}`, so the backend may keep its copy between runs."),
            )
        })?;
    }
    Ok(())
}
