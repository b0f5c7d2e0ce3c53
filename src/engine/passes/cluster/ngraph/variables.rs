//! The bridge's own variable op, which tells its runtime when a copy on the device may be stale.

use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{codes, needed::NeededNodes};
use crate::engine::{
    ir,
    ir::{AttrBuf, Graph, Input, NodeId, Op, Roles},
    trace::{Evidence, Halt, Patch, Recorder, Remark},
};

const CAPTURED_OP: &str = "NGraphVariable";
/// The attribute which says that no node writes to the variable.
const JUST_LOOKING: &str = "just_looking";

pub fn capture(recorder: &mut Recorder) -> Result<(), Halt> {
    let variables = recorder.graph.ids().filter(|&id| recorder.graph[id].is("VariableV2")).collect_vec();
    for id in variables {
        recorder.rewrite(|patch| {
            patch.set_op(id, Op::named(CAPTURED_OP), patch.graph[id].inputs().into());
            patch.set_attr(id, JUST_LOOKING, Some(AttrBuf::flag(false)));
            let name = &patch.graph[id].name;
            let message = format!("`{name}` becomes an {CAPTURED_OP}, which tells the backend when its value changes.");
            Remark::applied(&codes::CAPTURED, id, message)
        })?;
    }
    Ok(())
}

/// Flags the variables that nothing writes to. Only the needed nodes count, as variables and as writers.
pub fn track(roles: &Roles, needed: &NeededNodes, recorder: &mut Recorder) -> Result<(), Halt> {
    let graph = &recorder.graph;
    let variables = graph.ids().filter(|&id| graph[id].is(CAPTURED_OP) && needed.contains(id)).collect_vec();
    for (number, id) in variables.into_iter().enumerate() {
        let graph = &recorder.graph;
        let writers = graph.data_readers(id).filter(|&reader| needed.contains(reader.node) && may_write(graph, reader));
        match writers.min() {
            Some(writer) => recorder.remark(written_remark(graph, id, writer.node)),
            None => recorder.rewrite(|patch| flag_read_only(patch, roles, id, number))?,
        }
    }
    Ok(())
}

/// A node may write to an input that it takes as a reference. If its op or its signature is not understood, it may too.
fn may_write(graph: &Graph, reader: Input) -> bool {
    let node = &graph[reader.node];
    let Some(signature) = node.op.signature() else { return true };
    for (position, argument) in signature.input_arg.iter().enumerate() {
        let Some(inputs_so_far) = ir::tensor_count(&signature.input_arg[..=position], node) else { return true };
        if reader.index() < inputs_so_far {
            return argument.is_ref;
        }
    }
    true
}

fn written_remark(graph: &Graph, variable: NodeId, writer: NodeId) -> Remark {
    let message = format!(
        "The backend must fetch `{}` again after each run, because `{}` may write to it.",
        graph[variable].name, graph[writer].name
    );
    Remark::missed(&codes::VARIABLE_WRITTEN, variable, message).with_evidence(Evidence::related("writer", [writer]))
}

/// The bridge also renames such a variable. A preserved one keeps its name here.
fn flag_read_only(patch: &mut Patch, roles: &Roles, variable: NodeId, number: usize) -> Remark {
    let name = patch.graph[variable].name.clone();
    let flagged = if roles.of(variable).is_some() {
        variable
    } else {
        let new_name = free_peek_name(&patch.graph, &name, number);
        replace_by_copy(patch, variable, new_name)
    };
    patch.set_attr(flagged, JUST_LOOKING, Some(AttrBuf::flag(true)));
    // A variable without a `shared_name` finds its storage by its own name, which may have just changed.
    if patch.graph[flagged].text_attr("shared_name").is_none_or(str::is_empty) {
        patch.set_attr(flagged, "shared_name", Some(AttrBuf::text(&name)));
    }
    let message = format!("Nothing writes to `{name}`, so the backend may keep its copy between runs.");
    Remark::applied(&codes::TRACKED, flagged, message)
}

fn free_peek_name(graph: &Graph, variable: &str, first_number: usize) -> SmolStr {
    let mut names = (first_number..).map(|number| format_smolstr!("{variable}/peek/_{number}"));
    names.find(|name| graph.named(name).is_none()).unwrap_or_default()
}

fn replace_by_copy(patch: &mut Patch, variable: NodeId, name: SmolStr) -> NodeId {
    let copy = patch.add_with_outputs(patch.graph[variable].renamed(name), patch.shapes.outputs(variable).to_vec());
    patch.note_source(copy, variable);
    for reader in patch.graph.readers(variable).iter().copied().sorted() {
        let source = if patch.graph.source(reader).is_control() { copy.control() } else { copy.output(0) };
        patch.rewire(reader, source);
    }
    patch.remove(variable);
    copy
}
