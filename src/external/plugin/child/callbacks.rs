//! The fourteen functions of `grappler.h` that a plugin may call. References and boxes stand for the C pointers.
//!
//! The names are TensorFlow's, and nothing else in this program has them, which is what `no_mangle` asks for.

use std::ffi::{c_char, c_int};

use passlens::unstable::{
    base::words,
    engine::ir::{Library, Op},
    external::plugin::abi::{Buffer, INVALID_ARGUMENT, NOT_FOUND},
    formats,
};

use super::{
    answers::{End, GrapplerItem, Properties},
    asked,
    status::{Error, Status, Text},
};

/// Notes the question with what it was told, and sets the status.
fn answer(function: &str, subject: Option<&str>, status: &mut Status, outcome: Result<String, Error>) {
    asked(function, subject, || outcome.clone().unwrap_or_else(|(_, message)| format!("error: {message}")));
    status.set(outcome.map(drop));
}

fn measure(function: &str, names: &[String], count: &mut c_int, bytes: &mut usize, status: &mut Status) {
    (*count, *bytes) = (names.len() as c_int, names.iter().map(String::len).sum());
    answer(function, None, status, Ok(words::count(names.len(), "name")));
}

/// # Safety
/// `values` and `lengths` have room for `count` entries, and `storage` for `bytes`.
unsafe fn pack(
    names: &[String],
    values: *mut *mut c_char,
    lengths: *mut usize,
    count: c_int,
    storage: *mut c_char,
    bytes: usize,
) -> Result<String, Error> {
    let (names, mut used) = (&names[..names.len().min(count.max(0) as usize)], 0);
    for (index, name) in names.iter().enumerate() {
        if name.len() > bytes - used {
            return Err((INVALID_ARGUMENT, format!("{bytes} bytes of storage do not hold the names")));
        }
        // SAFETY: `index` is below `count`, and the name has just been found to fit.
        unsafe {
            storage.add(used).copy_from_nonoverlapping(name.as_ptr().cast(), name.len());
            values.add(index).write(storage.add(used));
            lengths.add(index).write(name.len());
        }
        used += name.len();
    }
    Ok(words::first_of(names, 20))
}

fn fill(buffer: &mut Buffer, bytes: Vec<u8>) -> Result<(), Error> {
    if !buffer.data.is_null() {
        return Err((INVALID_ARGUMENT, "the buffer to fill is not empty".to_owned()));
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
    answer("TF_GetNodesToPreserveList", None, status, unsafe {
        pack(&item.names.preserved, values, lengths, count, storage, bytes)
    });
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
    answer("TF_GetFetchNodesList", None, status, unsafe {
        pack(&item.names.fetches, values, lengths, count, storage, bytes)
    });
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
    let with_values =
        [(End::Inputs, input_values), (End::Outputs, output_values)].into_iter().filter(|&(_, flag)| flag != 0);
    let outcome = properties.infer(assume_valid_feeds != 0, with_values.map(|(end, _)| end).collect());
    let done = if assume_valid_feeds != 0 { "from the feeds' shapes" } else { "without the feeds' shapes" };
    answer(
        "TF_InferStatically",
        None,
        status,
        outcome.map(|()| done.to_owned()).map_err(|cause| (INVALID_ARGUMENT, cause)),
    );
}

fn count_ports(function: &str, properties: &Properties, node: &str, end: End, count: &mut c_int, status: &mut Status) {
    *count = properties.ports(node, end).len() as c_int;
    answer(function, Some(node), status, Ok(count.to_string()));
}

/// # Safety
/// `buffers` points to `count` distinct buffers.
unsafe fn describe_ports(
    function: &str,
    properties: &Properties,
    node: &str,
    end: End,
    buffers: *const *mut Buffer,
    count: c_int,
    status: &mut Status,
) {
    let ports = properties.ports(node, end).into_iter().take(count.max(0) as usize).enumerate();
    let described = ports.map(|(index, port)| {
        // SAFETY: `index` is below `count`.
        fill(unsafe { &mut **buffers.add(index) }, properties.encode(port, end)).map(|()| properties.tensor(port))
    });
    let outcome = described
        .collect::<Result<Vec<_>, _>>()
        .map(|tensors| if tensors.is_empty() { "none".to_owned() } else { words::first_of(tensors, 20) });
    answer(function, Some(node), status, outcome);
}

#[unsafe(no_mangle)]
extern "C" fn TF_GetInputPropertiesListSize(
    properties: &Properties,
    node: Text,
    count: &mut c_int,
    status: &mut Status,
) {
    count_ports("TF_GetInputPropertiesListSize", properties, &node.read(), End::Inputs, count, status);
}

#[unsafe(no_mangle)]
extern "C" fn TF_GetOutputPropertiesListSize(
    properties: &Properties,
    node: Text,
    count: &mut c_int,
    status: &mut Status,
) {
    count_ports("TF_GetOutputPropertiesListSize", properties, &node.read(), End::Outputs, count, status);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_GetInputPropertiesList(
    properties: &Properties,
    node: Text,
    buffers: *const *mut Buffer,
    count: c_int,
    status: &mut Status,
) {
    // SAFETY: the interface has the plugin pass that many buffers.
    unsafe {
        describe_ports("TF_GetInputPropertiesList", properties, &node.read(), End::Inputs, buffers, count, status)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_GetOutputPropertiesList(
    properties: &Properties,
    node: Text,
    buffers: *const *mut Buffer,
    count: c_int,
    status: &mut Status,
) {
    // SAFETY: the interface has the plugin pass that many buffers.
    unsafe {
        describe_ports("TF_GetOutputPropertiesList", properties, &node.read(), End::Outputs, buffers, count, status)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_NewFunctionLibraryDefinition(graph: &Buffer, status: &mut Status) -> Option<Box<Library>> {
    // SAFETY: the plugin passes a filled buffer, and the bytes are copied at once.
    let parsed = formats::parse_graph(&unsafe { graph.bytes() }.to_vec().into());
    let outcome = parsed.as_ref().map(|model| words::count(model.library.function_count(), "function"));
    answer(
        "TF_NewFunctionLibraryDefinition",
        None,
        status,
        outcome.map_err(|cause| (INVALID_ARGUMENT, format!("the buffer is no GraphDef: {cause}"))),
    );
    parsed.ok().map(|model| Box::new(model.library))
}

#[unsafe(no_mangle)]
extern "C" fn TF_DeleteFunctionLibraryDefinition(_: Option<Box<Library>>) {}

#[unsafe(no_mangle)]
extern "C" fn TF_LookUpOpDef(library: &Library, name: Text, buffer: &mut Buffer, status: &mut Status) {
    let name = name.read();
    let function = library.get(&name).map(|function| (function.encoded_signature(), "a function"));
    let outcome = match function.or_else(|| Some((Op::named(&name).encoded_signature()?, "a registered op"))) {
        Some((signature, kind)) => fill(buffer, signature.to_vec()).map(|()| kind.to_owned()),
        None => Err((NOT_FOUND, format!("no op or function is named {name}"))),
    };
    answer("TF_LookUpOpDef", Some(&name), status, outcome);
}
