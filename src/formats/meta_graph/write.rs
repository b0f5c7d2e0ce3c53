//! Decides which parts of a MetaGraph an export keeps. A loader fails on a part that names a node which is gone.

use bytes::Bytes;
use itertools::Itertools;
use prost::Message;

use super::{
    collections::{ASSETS, MAIN_OP, named_in},
    inputs::{signature_of_piece, with_other_inputs},
    read::{INIT_OP, decode_message, read_signature, tensor_names, text},
    signatures::{SignatureChanges, with_new_inputs},
};
use crate::{
    engine::infer::Tensor,
    engine::ir::{
        BodyKind, Graph, Meta, Model, Op, Output, Signature, proto,
        proto::collection_def::{Kind as Collection, NodeList},
        wire,
        wire::{Value, messages},
    },
    formats::fields::{meta_graph_def, meta_info_def, op_def, op_list},
};

/// The fields of a MetaGraph other than its graph, for the graph as it is at some step.
#[derive(Default)]
pub struct MetaFields {
    pub fields: Vec<Bytes>,
    /// What had to be left out, since its nodes or functions are gone.
    pub losses: Vec<String>,
    pub has_saver: bool,
    pub has_objects: bool,
    pub signature_changes: SignatureChanges,
}

impl MetaFields {
    pub fn new(model: &Model, graph: &Graph) -> Self {
        let meta = &model.meta;
        let has_saver = meta.saver.is_some() && meta.saver_nodes().all(|name| survives(graph, name));
        let has_all_functions =
            !model.library.functions().iter().any(|function| graph.is_dropped(&function.signature.name));
        let has_objects =
            meta.object_graph.is_some() && has_all_functions && meta.referenced().all(|name| survives(graph, name));
        let mut kept = Self { has_saver, has_objects, ..Self::default() };
        for stored in &meta.fields {
            kept.add(stored, model, graph);
        }
        kept
    }

    /// A model that has lost all its signatures to a cut gets one for `outputs`, so that it can still be called.
    pub fn sign_piece(&mut self, model: &Model, graph: &Graph, outputs: &[(Output, Tensor)]) {
        let signatures = &model.meta.signatures;
        let is_lost = |signature: &Signature| signature.outputs.iter().any(|port| !survives(graph, &port.tensor));
        if outputs.is_empty() || signatures.is_empty() || !signatures.values().all(is_lost) {
            return;
        }
        let name = Meta::DEFAULT_SIGNATURE;
        self.fields.push(map_field(meta_graph_def::SIGNATURE, name.as_bytes(), &signature_of_piece(graph, outputs)));
        self.losses.retain(|lost| *lost != format!("the signature {name}"));
    }

    /// Keeps, updates or leaves out one of the file's fields.
    fn add(&mut self, stored: &Bytes, model: &Model, graph: &Graph) {
        let Some(wire::Field { number, value: Value::Bytes(content), .. }) = wire::fields(stored).next() else {
            self.fields.push(stored.clone());
            return;
        };
        match number {
            meta_graph_def::INFO => self.fields.push(with_new_ops(content, graph).unwrap_or_else(|| stored.clone())),
            meta_graph_def::SAVER if !self.has_saver => self.lose("the saver and its variables"),
            meta_graph_def::OBJECT_GRAPH if !self.has_objects => self.lose("the object graph"),
            meta_graph_def::ASSET if !asset_survives(graph, content) => self.lose("assets"),
            meta_graph_def::SIGNATURE => self.add_signature(stored, content, model, graph),
            meta_graph_def::COLLECTION => self.add_collection(stored, content, graph),
            _ => self.fields.push(stored.clone()),
        }
    }

    fn lose(&mut self, part: &str) {
        if !self.losses.iter().any(|lost| lost == part) {
            self.losses.push(part.to_owned());
        }
    }

    fn add_signature(&mut self, stored: &Bytes, entry: &[u8], model: &Model, graph: &Graph) {
        let (name, signature) = wire::map_entry(entry);
        let is_initializer = name == INIT_OP.as_bytes();
        let with_other_inputs = with_other_inputs(signature, &model.graph, graph).filter(|_| !is_initializer);
        let signature = with_other_inputs.as_deref().unwrap_or(signature);
        if with_other_inputs.is_some() {
            self.signature_changes.removed.push(text(name));
        }
        if !signature_survives(graph, signature) {
            if is_initializer {
                self.lose("the initializer");
            } else {
                self.lose(&format!("the signature {}", text(name)));
                self.signature_changes.removed.push(text(name));
            }
        } else if is_initializer && !self.has_objects && model.meta.object_graph.is_some() {
            self.add_initializer_as_collection(&model.meta);
        } else if let Some(updated) = with_new_inputs(signature, &model.graph, graph) {
            self.fields.push(map_field(meta_graph_def::SIGNATURE, name, &updated.bytes));
            self.signature_changes.inputs.insert(text(name), updated.changed);
        } else if with_other_inputs.is_some() {
            self.fields.push(map_field(meta_graph_def::SIGNATURE, name, signature));
        } else {
            self.fields.push(stored.clone());
        }
    }

    /// Without an object graph, Python makes a function of every signature. That fails for the initializer, which
    /// needs its assets, so the initializer moves to the collection where TensorFlow 1 kept it.
    fn add_initializer_as_collection(&mut self, meta: &Meta) {
        let mut collections = meta.fields.iter().flat_map(|field| wire::map_entries(field, meta_graph_def::COLLECTION));
        if collections.any(|(name, _)| name == MAIN_OP) {
            return;
        }
        let nodes = NodeList { value: meta.initializers.clone() };
        self.fields.push(collection_field(MAIN_OP, Collection::NodeList(nodes)));
    }

    fn add_collection(&mut self, stored: &Bytes, entry: &[u8], graph: &Graph) {
        let (name, collection) = wire::map_entry(entry);
        let Ok(proto::CollectionDef { kind: Some(mut collection) }) = decode_message(collection) else {
            self.fields.push(stored.clone());
            return;
        };
        let outcome = match &mut collection {
            Collection::NodeList(list) => retain(&mut list.value, |node| survives(graph, node)),
            Collection::BytesList(list) => {
                retain(&mut list.value, |entry| named_in(name, entry).iter().all(|node| survives(graph, node)))
            }
            Collection::AnyList(list) if name == ASSETS => {
                retain(&mut list.value, |any| asset_survives(graph, &any.value))
            }
            _ => Retained::All,
        };
        match outcome {
            Retained::All => self.fields.push(stored.clone()),
            Retained::Part => self.fields.push(collection_field(name, collection)),
            Retained::Nothing => {}
        }
        if outcome != Retained::All {
            self.lose("entries of collections");
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Retained {
    All,
    Part,
    Nothing,
}

fn retain<T>(entries: &mut Vec<T>, is_kept: impl Fn(&T) -> bool) -> Retained {
    let count_before = entries.len();
    entries.retain(is_kept);
    match entries.len() {
        count if count == count_before => Retained::All,
        0 => Retained::Nothing,
        _ => Retained::Part,
    }
}

/// False if a pass has removed the node. A name that the file itself lacks is not held against the output.
fn survives(graph: &Graph, name: &str) -> bool {
    graph.find(name).is_none_or(|output| graph.contains(output.node))
}

fn signature_survives(graph: &Graph, signature: &[u8]) -> bool {
    let Ok(signature) = read_signature(signature) else { return false };
    signature.inputs.iter().chain(&signature.outputs).all(|port| survives(graph, &port.tensor))
}

fn asset_survives(graph: &Graph, asset: &[u8]) -> bool {
    let Ok(asset) = decode_message::<proto::AssetFileDef>(asset) else { return false };
    asset.tensor_info.is_none_or(|info| tensor_names(info).iter().all(|name| survives(graph, name)))
}

/// The info lists the ops that the graph uses, for a reader of another version. `None` if the list lacks no op.
fn with_new_ops(info: &[u8], graph: &Graph) -> Option<Bytes> {
    let listed_ops = messages(info, meta_info_def::OP_LIST).flat_map(|list| messages(list, op_list::OP));
    let listed = listed_ops.filter_map(|op| messages(op, op_def::NAME).next()).collect_vec();
    if listed.is_empty() {
        return None;
    }
    let bodies = BodyKind::WRITTEN.into_iter().flat_map(|kind| graph.bodies_of(kind));
    let nodes = graph.ids().chain(bodies.flat_map(|body| graph.ids_in(Some(body)))).map(|id| &graph[id]);
    let edited_ops = nodes.filter(|node| node.is_edited()).map(|node| node.op.name()).unique().sorted();

    let mut new_ops = Vec::new();
    for op in edited_ops {
        if matches!(op, "_Arg" | "_Retval") || listed.contains(&op.as_bytes()) {
            continue;
        }
        if let Some(signature) = Op::named(op).encoded_signature() {
            wire::put_bytes(&mut new_ops, op_list::OP, signature);
        }
    }
    if new_ops.is_empty() {
        return None;
    }
    // Protobuf merges this second list into the first.
    Some(field(meta_graph_def::INFO, &[info, &field(meta_info_def::OP_LIST, &new_ops)].concat()))
}

fn field(number: u32, content: &[u8]) -> Bytes {
    let mut bytes = Vec::new();
    wire::put_bytes(&mut bytes, number, content);
    bytes.into()
}

fn map_field(number: u32, key: &[u8], value: &[u8]) -> Bytes {
    let mut bytes = Vec::new();
    wire::put_map_entry(&mut bytes, number, key, value);
    bytes.into()
}

fn collection_field(name: &[u8], collection: Collection) -> Bytes {
    map_field(meta_graph_def::COLLECTION, name, &proto::CollectionDef { kind: Some(collection) }.encode_to_vec())
}
