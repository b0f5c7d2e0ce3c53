//! Which nodes the collections of a MetaGraph name.

use prost::Message;

use super::read::text;
use crate::engine::ir::{proto, proto::collection_def::Kind as Collection, wire::messages};

pub const MAIN_OP: &[u8] = b"saved_model_main_op";
pub const ASSETS: &[u8] = b"saved_model_assets";

// The fields that hold the name of a node or a tensor, in `QueueRunnerDef`, `SaverDef` and `VariableDef`.
const QUEUE_RUNNER_NAMES: &[u32] = &[1, 2, 3, 4];
const SAVER_NAMES: &[u32] = &[1, 2, 3];
const VARIABLE_NAMES: &[u32] = &[1, 2, 3, 6];

/// The field numbers of `CondContextDef` or `WhileContextDef`.
#[derive(Clone, Copy)]
struct ContextFields {
    values: u32,
    nested_contexts: u32,
}

const COND_CONTEXT: ContextFields = ContextFields { values: 5, nested_contexts: 6 };
const WHILE_CONTEXT: ContextFields = ContextFields { values: 9, nested_contexts: 12 };

/// The nodes that Grappler preserves on account of a collection.
pub fn preserved_by(name: &[u8], collection: Collection) -> Vec<String> {
    match collection {
        Collection::NodeList(list) => list.value,
        Collection::BytesList(list) if name == b"queue_runners" => {
            list.value.iter().flat_map(|runner| named_in(name, runner)).collect()
        }
        Collection::BytesList(list) if name.ends_with(b"variables") => {
            let variables = list.value.into_iter().filter_map(|entry| proto::VariableDef::decode(entry).ok());
            variables.map(|variable| variable.initializer_name).collect()
        }
        _ => Vec::new(),
    }
}

/// The nodes without which Python cannot load one entry of a collection of messages.
pub fn named_in(collection: &[u8], entry: &[u8]) -> Vec<String> {
    match collection {
        b"queue_runners" => texts(entry, QUEUE_RUNNER_NAMES),
        b"savers" => texts(entry, SAVER_NAMES),
        b"cond_context" => tensors_of_context(entry, COND_CONTEXT),
        b"while_context" => tensors_of_context(entry, WHILE_CONTEXT),
        name if name.ends_with(b"variables") || name == b"global_step" => texts(entry, VARIABLE_NAMES),
        _ => Vec::new(),
    }
}

fn texts(message: &[u8], numbers: &[u32]) -> Vec<String> {
    numbers.iter().flat_map(|&number| messages(message, number)).map(text).collect()
}

/// The tensors of a branch or a loop, and of the branches and loops inside it.
fn tensors_of_context(outermost: &[u8], fields: ContextFields) -> Vec<String> {
    // Of `ValuesDef`.
    const NAMES: u32 = 1;
    // Of `ControlFlowContextDef`.
    const COND: u32 = 1;
    const WHILE: u32 = 2;
    let mut names = Vec::new();
    let mut waiting = vec![(outermost, fields)];
    while let Some((context, fields)) = waiting.pop() {
        names.extend(messages(context, fields.values).flat_map(|values| messages(values, NAMES)).map(text));
        for nested in messages(context, fields.nested_contexts) {
            waiting.extend(messages(nested, COND).map(|inner| (inner, COND_CONTEXT)));
            waiting.extend(messages(nested, WHILE).map(|inner| (inner, WHILE_CONTEXT)));
        }
    }
    names
}
