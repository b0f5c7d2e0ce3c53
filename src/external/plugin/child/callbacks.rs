//! The fourteen functions of `grappler.h` that a plugin may call. References and boxes stand for the C pointers.
//!
//! The names are TensorFlow's, and nothing else in this program has them, which is what `no_mangle` asks for.

use std::ffi::{c_char, c_int};

use passlens::unstable::{
    base::words,
    engine::ir::{Library, Op},
    external::plugin::abi::Buffer,
    formats,
};

use super::{
    answers::{Direction, Feeds, GrapplerItem, Properties},
    error::{CallError, MOST_LISTED},
    events::note_question,
    status::{Status, Text},
};

/// Sets the status, and notes the question for the parent. A good `outcome` describes the answer in words.
fn answer(function: &str, subject: Option<&str>, status: &mut Status, outcome: Result<String, CallError>) {
    match outcome {
        Ok(description) => {
            note_question(function, subject, description);
            *status = Status::default();
        }
        Err(error) => {
            note_question(function, subject, format!("error: {error}"));
            *status = Status::new(error.code(), error.to_string());
        }
    }
}

fn measure(function: &str, names: &[String], count: &mut c_int, bytes: &mut usize, status: &mut Status) {
    *count = names.len() as c_int;
    *bytes = names.iter().map(String::len).sum();
    answer(function, None, status, Ok(words::count(names.len(), "name")));
}

/// Copies names into the plugin's arrays.
///
/// # Safety
/// `values` and `lengths` have room for `count` entries, and `storage` for `bytes`.
unsafe fn pack(
    names: &[String],
    values: *mut *mut c_char,
    lengths: *mut usize,
    count: c_int,
    storage: *mut c_char,
    bytes: usize,
) -> Result<String, CallError> {
    let names = &names[..names.len().min(count.max(0) as usize)];
    let mut used = 0;
    for (index, name) in names.iter().enumerate() {
        if name.len() > bytes - used {
            return Err(CallError::StorageTooSmall(bytes));
        }
        // SAFETY: `index` is below `count`, and the name has just been found to fit.
        unsafe {
            storage.add(used).copy_from_nonoverlapping(name.as_ptr().cast(), name.len());
            values.add(index).write(storage.add(used));
            lengths.add(index).write(name.len());
        }
        used += name.len();
    }
    Ok(words::first_of(names, MOST_LISTED))
}

fn fill(buffer: &mut Buffer, bytes: Vec<u8>) -> Result<(), CallError> {
    if !buffer.data.is_null() {
        return Err(CallError::BufferInUse);
    }
    *buffer = Buffer::owning(bytes);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn TF_GetNodesToPreserveListSize(
    item: &GrapplerItem,
    count: &mut c_int,
    bytes: &mut usize,
    status: &mut Status,
) {
    measure("TF_GetNodesToPreserveListSize", &item.names.preserved, count, bytes, status);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_GetNodesToPreserveList(
    item: &GrapplerItem,
    values: *mut *mut c_char,
    lengths: *mut usize,
    count: c_int,
    storage: *mut c_char,
    bytes: usize,
    status: &mut Status,
) {
    // SAFETY: the interface asks the same of the plugin as `pack` does of us.
    let outcome = unsafe { pack(&item.names.preserved, values, lengths, count, storage, bytes) };
    answer("TF_GetNodesToPreserveList", None, status, outcome);
}

#[unsafe(no_mangle)]
extern "C" fn TF_GetFetchNodesListSize(item: &GrapplerItem, count: &mut c_int, bytes: &mut usize, status: &mut Status) {
    measure("TF_GetFetchNodesListSize", &item.names.fetches, count, bytes, status);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_GetFetchNodesList(
    item: &GrapplerItem,
    values: *mut *mut c_char,
    lengths: *mut usize,
    count: c_int,
    storage: *mut c_char,
    bytes: usize,
    status: &mut Status,
) {
    // SAFETY: the interface asks the same of the plugin as `pack` does of us.
    let outcome = unsafe { pack(&item.names.fetches, values, lengths, count, storage, bytes) };
    answer("TF_GetFetchNodesList", None, status, outcome);
}

#[unsafe(no_mangle)]
extern "C" fn TF_NewGraphProperties(item: &GrapplerItem) -> Box<Properties<'_>> {
    Box::new(Properties::new(item))
}

#[unsafe(no_mangle)]
extern "C" fn TF_DeleteGraphProperties(_: Option<Box<Properties>>) {}

/// Our inference always folds shape arithmetic, so being aggressive changes nothing.
#[unsafe(no_mangle)]
extern "C" fn TF_InferStatically(
    properties: &mut Properties,
    assume_valid_feeds: u8,
    _aggressive: u8,
    input_values: u8,
    output_values: u8,
    status: &mut Status,
) {
    let mut with_values = Vec::new();
    if input_values != 0 {
        with_values.push(Direction::Inputs);
    }
    if output_values != 0 {
        with_values.push(Direction::Outputs);
    }
    let (feeds, description) = match assume_valid_feeds {
        0 => (Feeds::Unknown, "without the feeds' shapes"),
        _ => (Feeds::AsDeclared, "from the feeds' shapes"),
    };
    let outcome = match properties.infer(feeds, with_values) {
        Ok(()) => Ok(description.to_owned()),
        Err(error) => Err(error.into()),
    };
    answer("TF_InferStatically", None, status, outcome);
}

fn count_ports(
    function: &str,
    properties: &Properties,
    node: &str,
    direction: Direction,
    count: &mut c_int,
    status: &mut Status,
) {
    *count = properties.ports(node, direction).len() as c_int;
    answer(function, Some(node), status, Ok(count.to_string()));
}

/// # Safety
/// `buffers` points to `count` distinct buffers.
unsafe fn describe_ports(
    properties: &Properties,
    node: &str,
    direction: Direction,
    buffers: *const *mut Buffer,
    count: c_int,
) -> Result<String, CallError> {
    let mut tensors = Vec::new();
    for (index, port) in properties.ports(node, direction).into_iter().take(count.max(0) as usize).enumerate() {
        // SAFETY: `index` is below `count`.
        fill(unsafe { &mut **buffers.add(index) }, properties.encode(port, direction))?;
        tensors.push(properties.tensor(port));
    }
    Ok(if tensors.is_empty() { "none".to_owned() } else { words::first_of(tensors, MOST_LISTED) })
}

#[unsafe(no_mangle)]
extern "C" fn TF_GetInputPropertiesListSize(
    properties: &Properties,
    node: Text,
    count: &mut c_int,
    status: &mut Status,
) {
    count_ports("TF_GetInputPropertiesListSize", properties, &node.read(), Direction::Inputs, count, status);
}

#[unsafe(no_mangle)]
extern "C" fn TF_GetOutputPropertiesListSize(
    properties: &Properties,
    node: Text,
    count: &mut c_int,
    status: &mut Status,
) {
    count_ports("TF_GetOutputPropertiesListSize", properties, &node.read(), Direction::Outputs, count, status);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_GetInputPropertiesList(
    properties: &Properties,
    node: Text,
    buffers: *const *mut Buffer,
    count: c_int,
    status: &mut Status,
) {
    let node = node.read();
    // SAFETY: the interface has the plugin pass that many buffers.
    let outcome = unsafe { describe_ports(properties, &node, Direction::Inputs, buffers, count) };
    answer("TF_GetInputPropertiesList", Some(&node), status, outcome);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_GetOutputPropertiesList(
    properties: &Properties,
    node: Text,
    buffers: *const *mut Buffer,
    count: c_int,
    status: &mut Status,
) {
    let node = node.read();
    // SAFETY: the interface has the plugin pass that many buffers.
    let outcome = unsafe { describe_ports(properties, &node, Direction::Outputs, buffers, count) };
    answer("TF_GetOutputPropertiesList", Some(&node), status, outcome);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_NewFunctionLibraryDefinition(graph: &Buffer, status: &mut Status) -> Option<Box<Library>> {
    // SAFETY: the plugin passes a filled buffer, and the bytes are copied at once.
    let bytes = unsafe { graph.bytes() }.to_vec();
    let (outcome, library) = match formats::parse_graph(&bytes.into()) {
        Ok(model) => (Ok(words::count(model.library.function_count(), "function")), Some(Box::new(model.library))),
        Err(cause) => (Err(CallError::NoGraph(cause)), None),
    };
    answer("TF_NewFunctionLibraryDefinition", None, status, outcome);
    library
}

#[unsafe(no_mangle)]
extern "C" fn TF_DeleteFunctionLibraryDefinition(_: Option<Box<Library>>) {}

#[unsafe(no_mangle)]
extern "C" fn TF_LookUpOpDef(library: &Library, name: Text, buffer: &mut Buffer, status: &mut Status) {
    let name = name.read();
    answer("TF_LookUpOpDef", Some(&name), status, look_up_op(library, &name, buffer));
}

fn look_up_op(library: &Library, name: &str, buffer: &mut Buffer) -> Result<String, CallError> {
    let (signature, description) = if let Some(function) = library.get(name) {
        (function.encoded_signature(), "a function")
    } else if let Some(signature) = Op::named(name).encoded_signature() {
        (signature, "a registered op")
    } else {
        return Err(CallError::UnknownOp(name.to_owned()));
    };
    fill(buffer, signature.to_vec())?;
    Ok(description.to_owned())
}
