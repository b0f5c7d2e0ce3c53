//! Reads the parts of a MetaGraph that name nodes: its signatures, saver, collections, assets and objects.

use std::collections::BTreeMap;

use bytes::Bytes;
use prost::Message;

use super::collections::{ASSETS, MAIN_OP, preserved_by};
use crate::{
    engine::ir::{
        Meta, Port, Saver, Signature, proto,
        proto::{collection_def::Kind as Collection, tensor_info::Encoding},
        wire,
        wire::{WireError, messages},
    },
    formats::fields::{meta_graph_def, meta_info_def},
};

/// A SavedModel keeps its initializer and its training op among the signatures.
pub const INIT_OP: &str = "__saved_model_init_op";
const TRAIN_OP: &str = "__saved_model_train_op";

pub fn decode_message<M: Message + Default>(bytes: &[u8]) -> Result<M, WireError> {
    M::decode(bytes).map_err(|_| WireError::Malformed)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn tags(meta_graph: &[u8]) -> Vec<String> {
    messages(meta_graph, meta_graph_def::INFO).flat_map(|info| messages(info, meta_info_def::TAGS)).map(text).collect()
}

/// `meta_graph` is a slice of `file`.
pub fn read(file: &Bytes, meta_graph: &[u8]) -> Result<Meta, WireError> {
    let mut meta = Meta { tags: tags(meta_graph), ..Meta::default() };
    for field in wire::try_fields(meta_graph) {
        let wire::Field { number, value, raw } = field?;
        if number != meta_graph_def::GRAPH {
            meta.fields.push(file.slice_ref(raw));
        }
        match number {
            meta_graph_def::SAVER => meta.saver = Some(read_saver(value.message()?)?),
            meta_graph_def::COLLECTION => add_collection(&mut meta, value.message()?)?,
            meta_graph_def::SIGNATURE => add_signature(&mut meta, value.message()?)?,
            meta_graph_def::ASSET => add_asset(&mut meta, decode_message(value.message()?)?),
            meta_graph_def::OBJECT_GRAPH => {
                meta.collected.extend(constants_of_objects(value.message()?));
                meta.object_graph = Some(file.slice_ref(raw));
            }
            _ => {}
        }
    }
    Ok(meta)
}

fn read_saver(bytes: &[u8]) -> Result<Saver, WireError> {
    let saver: proto::SaverDef = decode_message(bytes)?;
    Ok(Saver { filename: saver.filename_tensor_name, save: saver.save_tensor_name, restore: saver.restore_op_name })
}

fn add_collection(meta: &mut Meta, entry: &[u8]) -> Result<(), WireError> {
    let (name, collection) = wire::map_entry(entry);
    match (name, decode_message::<proto::CollectionDef>(collection)?.kind) {
        (ASSETS, Some(Collection::AnyList(list))) => {
            for any in list.value {
                if let Ok(asset) = proto::AssetFileDef::decode(any.value) {
                    add_asset(meta, asset);
                }
            }
        }
        (MAIN_OP | b"legacy_init_op" | b"table_initializer", Some(Collection::NodeList(list))) => {
            meta.initializers.extend(list.value);
        }
        (_, Some(collection)) => meta.collected.extend(preserved_by(name, collection)),
        (_, None) => {}
    }
    Ok(())
}

fn add_signature(meta: &mut Meta, entry: &[u8]) -> Result<(), WireError> {
    let (name, signature) = wire::map_entry(entry);
    let name = text(name);
    let signature = read_signature(signature)?;
    match name.as_str() {
        INIT_OP => meta.initializers.extend(signature.outputs.into_iter().map(|port| port.tensor)),
        TRAIN_OP => meta.collected.extend(signature.outputs.into_iter().map(|port| port.tensor)),
        _ => {
            meta.signatures.insert(name, signature);
        }
    }
    Ok(())
}

fn add_asset(meta: &mut Meta, asset: proto::AssetFileDef) {
    let Some(info) = asset.tensor_info else { return };
    for tensor in tensor_names(info) {
        meta.assets.insert(tensor, asset.filename.clone());
    }
}

/// An object that is a constant has its value in a node of the graph. These are the names of those nodes.
fn constants_of_objects(object_graph: &[u8]) -> impl Iterator<Item = String> {
    // Of `SavedObjectGraph`, `SavedObject` and `SavedConstant`.
    const OBJECTS: u32 = 1;
    const CONSTANT: u32 = 9;
    const OPERATION: u32 = 1;
    let constants = messages(object_graph, OBJECTS).flat_map(|object| messages(object, CONSTANT));
    constants.flat_map(|constant| messages(constant, OPERATION)).map(text)
}

pub fn read_signature(bytes: &[u8]) -> Result<Signature, WireError> {
    let proto::SignatureDef { inputs, outputs, .. } = decode_message(bytes)?;
    Ok(Signature { inputs: ports(inputs), outputs: ports(outputs) })
}

fn ports(tensors: BTreeMap<String, proto::TensorInfo>) -> Vec<Port> {
    let mut ports = Vec::new();
    for (key, info) in tensors {
        for tensor in tensor_names(info) {
            ports.push(Port { key: key.clone(), tensor });
        }
    }
    ports
}

/// A sparse or composite tensor consists of several.
pub fn tensor_names(info: proto::TensorInfo) -> Vec<String> {
    match info.encoding {
        Some(Encoding::Name(name)) => vec![name],
        Some(Encoding::CooSparse(sparse)) => {
            vec![sparse.values_tensor_name, sparse.indices_tensor_name, sparse.dense_shape_tensor_name]
        }
        Some(Encoding::CompositeTensor(composite)) => composite.components.into_iter().flat_map(tensor_names).collect(),
        None => Vec::new(),
    }
}
