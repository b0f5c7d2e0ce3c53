//! What a MetaGraph holds beside its graph: reading it, and writing back as much as the graph still supports.

use std::collections::BTreeMap;

use bytes::Bytes;
use itertools::Itertools;
use prost::Message;

use crate::engine::{
    infer::Tensor,
    ir::{
        BodyKind, Graph, Meta, Model, Op, Port, Saver, Shape, Signature, proto,
        proto::{collection_def::Kind as Collection, tensor_info::Encoding},
        wire,
        wire::{Value, WireError, WireType, messages},
    },
};

const INFO: u32 = 1;
pub const GRAPH: u32 = 2;
const SAVER: u32 = 3;
const COLLECTION: u32 = 4;
const SIGNATURE: u32 = 5;
const ASSET: u32 = 6;
const OBJECTS: u32 = 7;
// Of the info.
const OPS: u32 = 2;
const TAGS: u32 = 4;
// Of a signature, and of each of its tensors.
const INPUTS: u32 = 1;
const OUTPUTS: u32 = 2;
const TENSOR_NAME: u32 = 1;
const TENSOR_DTYPE: u32 = 2;
const TENSOR_SHAPE: u32 = 3;

/// A SavedModel keeps its initializer among the signatures.
const INIT_OP: &str = "__saved_model_init_op";
const TRAIN_OP: &str = "__saved_model_train_op";
const MAIN_OP: &[u8] = b"saved_model_main_op";
const ASSETS: &[u8] = b"saved_model_assets";

pub fn part<M: Message + Default>(bytes: &[u8]) -> Result<M, WireError> {
    M::decode(bytes).map_err(|_| WireError::Malformed)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn tags(meta_graph: &[u8]) -> Vec<String> {
    messages(meta_graph, INFO).flat_map(|info| messages(info, TAGS)).map(text).collect()
}

/// `meta_graph` is a slice of `file`.
pub fn read(file: &Bytes, meta_graph: &[u8]) -> Result<Meta, WireError> {
    let mut meta = Meta { tags: tags(meta_graph), ..Meta::default() };
    let asset = |asset: proto::AssetFileDef| {
        asset.tensor_info.into_iter().flat_map(tensor_names).map(move |name| (name, asset.filename.clone()))
    };
    for field in wire::try_fields(meta_graph) {
        let wire::Field { number, value, raw } = field?;
        meta.fields.extend((number != GRAPH).then(|| file.slice_ref(raw)));
        match number {
            SAVER => {
                let saver: proto::SaverDef = part(value.message()?)?;
                meta.saver = Some(Saver {
                    filename: saver.filename_tensor_name,
                    save: saver.save_tensor_name,
                    restore: saver.restore_op_name,
                });
            }
            COLLECTION => {
                let (name, collection) = wire::map_entry(value.message()?);
                match (name, part::<proto::CollectionDef>(collection)?.kind) {
                    (ASSETS, Some(Collection::AnyList(list))) => {
                        meta.assets.extend(
                            list.value
                                .into_iter()
                                .flat_map(|any| proto::AssetFileDef::decode(any.value))
                                .flat_map(asset),
                        );
                    }
                    (MAIN_OP | b"legacy_init_op" | b"table_initializer", Some(Collection::NodeList(list))) => {
                        meta.initializers.extend(list.value);
                    }
                    (_, Some(kind)) => meta.collected.extend(preserved_by(name, kind)),
                    (_, None) => {}
                }
            }
            SIGNATURE => {
                let (name, signature) = wire::map_entry(value.message()?);
                let (name, signature) = (text(name), read_signature(signature)?);
                match name.as_str() {
                    INIT_OP => meta.initializers.extend(signature.outputs.into_iter().map(|port| port.tensor)),
                    TRAIN_OP => meta.collected.extend(signature.outputs.into_iter().map(|port| port.tensor)),
                    _ => drop(meta.signatures.insert(name, signature)),
                }
            }
            ASSET => meta.assets.extend(asset(part(value.message()?)?)),
            OBJECTS => {
                // An object that is a constant has its value in the graph.
                let constants = messages(value.message()?, 1).flat_map(|object| messages(object, 9));
                meta.collected.extend(constants.flat_map(|constant| messages(constant, 1)).map(text));
                meta.object_graph = Some(file.slice_ref(raw));
            }
            _ => {}
        }
    }
    Ok(meta)
}

fn read_signature(bytes: &[u8]) -> Result<Signature, WireError> {
    let proto::SignatureDef { inputs, outputs, .. } = part(bytes)?;
    let ports = |tensors: BTreeMap<String, proto::TensorInfo>| {
        let ports = |(key, info): (String, _)| {
            tensor_names(info).into_iter().map(move |tensor| Port { key: key.clone(), tensor })
        };
        tensors.into_iter().flat_map(ports).collect()
    };
    Ok(Signature { inputs: ports(inputs), outputs: ports(outputs) })
}

fn tensor_names(info: proto::TensorInfo) -> Vec<String> {
    match info.encoding {
        Some(Encoding::Name(name)) => vec![name],
        Some(Encoding::CooSparse(sparse)) => {
            vec![sparse.values_tensor_name, sparse.indices_tensor_name, sparse.dense_shape_tensor_name]
        }
        Some(Encoding::CompositeTensor(composite)) => composite.components.into_iter().flat_map(tensor_names).collect(),
        None => Vec::new(),
    }
}

/// The nodes that Grappler preserves on account of a collection.
fn preserved_by(name: &[u8], collection: Collection) -> Vec<String> {
    match collection {
        Collection::NodeList(list) => list.value,
        Collection::BytesList(list) if name == b"queue_runners" => {
            list.value.iter().flat_map(|runner| named_in(name, runner)).collect()
        }
        Collection::BytesList(list) if name.ends_with(b"variables") => list
            .value
            .into_iter()
            .flat_map(proto::VariableDef::decode)
            .map(|variable| variable.initializer_name)
            .collect(),
        _ => Vec::new(),
    }
}

/// The nodes without which Python cannot load one entry of a collection of messages.
fn named_in(collection: &[u8], entry: &[u8]) -> Vec<String> {
    let texts =
        |message, numbers: &[u32]| numbers.iter().flat_map(|&number| messages(message, number)).map(text).collect_vec();
    // The tensors of a branch or a loop, and of those inside it.
    let context = |values: u32, nested: u32| {
        let (mut names, mut waiting) = (Vec::new(), vec![(entry, values, nested)]);
        while let Some((context, values, nested)) = waiting.pop() {
            names.extend(messages(context, values).flat_map(|values| messages(values, 1)).map(text));
            for inner in messages(context, nested) {
                waiting.extend(
                    messages(inner, 1).map(|cond| (cond, 5, 6)).chain(messages(inner, 2).map(|repeat| (repeat, 9, 12))),
                );
            }
        }
        names
    };
    match collection {
        b"queue_runners" => texts(entry, &[1, 2, 3, 4]),
        b"savers" => texts(entry, &[1, 2, 3]),
        b"cond_context" => context(5, 6),
        b"while_context" => context(9, 12),
        name if name.ends_with(b"variables") || name == b"global_step" => texts(entry, &[1, 2, 3, 6]),
        _ => Vec::new(),
    }
}

/// The fields of a MetaGraph but for its graph, for the graph as it is at some step.
pub struct Rest {
    pub fields: Vec<Bytes>,
    /// What had to be left out, since its nodes or functions are gone.
    pub losses: Vec<String>,
    pub has_saver: bool,
    pub has_objects: bool,
    pub signature_changes: SignatureChanges,
}

/// How the signatures that are written differ from the file's.
#[derive(Default)]
pub struct SignatureChanges {
    pub removed: Vec<String>,
    /// By signature: the keys of the inputs whose placeholders have changed, and what each takes now.
    pub inputs: BTreeMap<String, InputsByKey>,
}

impl SignatureChanges {
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.inputs.is_empty()
    }
}

impl Rest {
    pub fn new(model: &Model, graph: &Graph) -> Self {
        let meta = &model.meta;
        // One that the file itself lacks is not held against the output.
        let is_there = |name: &String| graph.find(name).is_none_or(|output| graph.contains(output.node));
        let has_saver = meta.saver.is_some() && meta.saver_nodes().all(is_there);
        let has_functions =
            !model.library.functions().iter().any(|function| graph.is_dropped(&function.signature.name));
        let has_objects = meta.object_graph.is_some() && has_functions && meta.referenced().all(is_there);
        let signature_changes = SignatureChanges::default();
        let mut rest = Self { fields: Vec::new(), losses: Vec::new(), has_saver, has_objects, signature_changes };
        for stored in &meta.fields {
            let Some(wire::Field { number, value: Value::Bytes(content), .. }) = wire::fields(stored).next() else {
                rest.fields.push(stored.clone());
                continue;
            };
            let (name, entry) = wire::map_entry(content);
            let has_ports = |signature: Signature| {
                signature.inputs.iter().chain(&signature.outputs).all(|port| is_there(&port.tensor))
            };
            let has_asset = |asset: proto::AssetFileDef| {
                asset.tensor_info.into_iter().flat_map(tensor_names).all(|name| is_there(&name))
            };
            let loss = match number {
                SAVER if !has_saver => "the saver and its variables".to_owned(),
                OBJECTS if !has_objects => "the object graph".to_owned(),
                SIGNATURE if !read_signature(entry).is_ok_and(has_ports) => match text(name) {
                    name if name == INIT_OP => "the initializer".to_owned(),
                    name => {
                        rest.signature_changes.removed.push(name.clone());
                        format!("the signature {name}")
                    }
                },
                // Without an object graph Python takes every signature for a function, and this one needs its assets.
                SIGNATURE if name == INIT_OP.as_bytes() && !has_objects && meta.object_graph.is_some() => {
                    let mut collections = meta.fields.iter().flat_map(|field| messages(field, COLLECTION));
                    if collections.all(|entry| wire::map_entry(entry).0 != MAIN_OP) {
                        let nodes = proto::collection_def::NodeList { value: meta.initializers.clone() };
                        rest.fields.push(collection_field(
                            MAIN_OP,
                            &proto::CollectionDef { kind: Some(Collection::NodeList(nodes)) },
                        ));
                    }
                    continue;
                }
                SIGNATURE if let Some((signature, inputs)) = with_new_inputs(entry, &model.graph, graph) => {
                    rest.fields.push(field(SIGNATURE, &[field(1, name), field(2, &signature)].concat()));
                    rest.signature_changes.inputs.insert(text(name), inputs);
                    continue;
                }
                ASSET if !part(content).is_ok_and(has_asset) => "assets".to_owned(),
                COLLECTION if let Some(kept) = thinned(name, entry, is_there, has_asset) => {
                    rest.fields.extend(kept);
                    "entries of collections".to_owned()
                }
                INFO => {
                    rest.fields.push(with_new_ops(content, graph).unwrap_or_else(|| stored.clone()));
                    continue;
                }
                _ => {
                    rest.fields.push(stored.clone());
                    continue;
                }
            };
            rest.losses.extend((!rest.losses.contains(&loss)).then_some(loss));
        }
        rest
    }
}

/// What a placeholder takes.
fn demanded(graph: &Graph, tensor: &[u8]) -> Option<Tensor> {
    let node = &graph[graph.find(str::from_utf8(tensor).ok()?)?.node];
    if !node.op.name().starts_with("Placeholder") {
        return None;
    }
    Some(Tensor::new(node.dtype_attr("dtype")?, node.attr("shape")?.shape()?))
}

type InputsByKey = Vec<(String, Tensor)>;

/// A signature that says what its placeholders take now, and those inputs. `None` if none has changed.
fn with_new_inputs(signature: &[u8], original: &Graph, graph: &Graph) -> Option<(Vec<u8>, InputsByKey)> {
    let stored_shape = |info| messages(info, TENSOR_SHAPE).last().map_or(Shape::ANY, Shape::decode);
    let (mut changed, mut is_contradicted) = (Vec::new(), false);
    for (key, info) in messages(signature, INPUTS).map(wire::map_entry) {
        let name = messages(info, TENSOR_NAME).last().unwrap_or_default();
        if let Some(now) = demanded(graph, name).filter(|now| demanded(original, name).as_ref() != Some(now)) {
            let shape = stored_shape(info).merge(&now.shape);
            is_contradicted |= shape.is_none();
            changed.push((text(key), Tensor::new(now.dtype, shape.unwrap_or(now.shape))));
        }
    }
    if changed.is_empty() {
        return None;
    }

    let mut rewritten = Vec::new();
    for port in wire::fields(signature) {
        let (key, info) = wire::map_entry(port.value.bytes().unwrap_or_default());
        let (dtype, shape) = match (port.number, changed.iter().find(|(own, _)| own.as_bytes() == key)) {
            (INPUTS, Some((_, now))) => (Some(now.dtype), now.shape.clone()),
            // The outputs' sizes were those for another input.
            (OUTPUTS, _) if is_contradicted => (None, stored_shape(info).rank().map_or(Shape::ANY, Shape::of_rank)),
            _ => {
                rewritten.extend(port.raw);
                continue;
            }
        };
        let mut new_info = Vec::new();
        for own in wire::fields(info) {
            if own.number != TENSOR_SHAPE && (own.number != TENSOR_DTYPE || dtype.is_none()) {
                new_info.extend(own.raw);
            }
        }
        if let Some(dtype) = dtype {
            wire::put_key(&mut new_info, TENSOR_DTYPE, WireType::Varint);
            wire::put_varint(&mut new_info, dtype.number() as u64);
        }
        wire::put_bytes(&mut new_info, TENSOR_SHAPE, &shape.encode());
        wire::put_map_entry(&mut rewritten, port.number, key, &new_info);
    }
    Some((rewritten, changed))
}

fn field(number: u32, content: &[u8]) -> Bytes {
    let mut bytes = Vec::new();
    wire::put_bytes(&mut bytes, number, content);
    bytes.into()
}

fn collection_field(name: &[u8], collection: &proto::CollectionDef) -> Bytes {
    field(COLLECTION, &[field(1, name), field(2, &collection.encode_to_vec())].concat())
}

/// `None` if a collection is whole. Otherwise it is what is left, if anything is.
fn thinned(
    name: &[u8],
    stored: &[u8],
    is_there: impl Fn(&String) -> bool,
    has_asset: impl Fn(proto::AssetFileDef) -> bool,
) -> Option<Option<Bytes>> {
    fn thin<T>(entries: &mut Vec<T>, is_kept: impl Fn(&T) -> bool) -> Option<usize> {
        let before = entries.len();
        entries.retain(is_kept);
        Some(entries.len()).filter(|&left| left < before)
    }
    let mut collection: proto::CollectionDef = part(stored).ok()?;
    let left = match collection.kind.as_mut()? {
        Collection::NodeList(list) => thin(&mut list.value, is_there),
        Collection::BytesList(list) => thin(&mut list.value, |entry| named_in(name, entry).iter().all(&is_there)),
        Collection::AnyList(list) if name == ASSETS => {
            thin(&mut list.value, |any| part(&any.value).is_ok_and(&has_asset))
        }
        _ => None,
    }?;
    Some((left > 0).then(|| collection_field(name, &collection)))
}

/// The info lists the ops that the graph uses, for a reader of another version. `None` if it lacks none.
fn with_new_ops(info: &[u8], graph: &Graph) -> Option<Bytes> {
    let listed =
        messages(info, OPS).flat_map(|list| messages(list, 1)).filter_map(|op| messages(op, 1).next()).collect_vec();
    let bodies =
        [BodyKind::Library, BodyKind::Copy, BodyKind::Vectorized].into_iter().flat_map(|kind| graph.bodies_of(kind));
    let edited =
        graph.ids().chain(bodies.flat_map(|body| graph.ids_in(Some(body)))).filter(|&id| graph[id].is_edited());
    let ops = edited.map(|id| graph[id].op.name()).filter(|op| !["_Arg", "_Retval"].contains(op)).unique().sorted();
    let new = ops
        .filter(|op| !listed.is_empty() && !listed.contains(&op.as_bytes()))
        .filter_map(|op| Op::named(op).encoded_signature());
    let new = new.map(|op| field(1, op)).collect_vec();
    (!new.is_empty()).then(|| field(INFO, &[info, &field(OPS, &new.concat())].concat()))
}
