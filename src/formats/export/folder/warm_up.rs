//! TensorFlow Serving's warm-up requests. It refuses to load a model that fails a request, so the requests that an export can no
//! longer answer are left out.
//!
//! The file is a TFRecord of `PredictionLog` messages.

use crate::{
    engine::ir::{Constant, Meta, wire, wire::messages},
    formats::meta_graph::SignatureChanges,
};

/// A record has its length and that length's checksum before it, and its own checksum after it.
const HEADER: usize = 12;
const FOOTER: usize = 4;

// The fields of `PredictionLog`, each of which has its requests as field 1.
const CLASSIFY: u32 = 2;
const REGRESS: u32 = 3;
const MULTI_INFERENCE: u32 = 4;
const SESSION_RUN: u32 = 5;
const PREDICT: u32 = 6;
const PREDICT_STREAMED: u32 = 7;
const REQUEST: u32 = 1;
// Of a request, and of its model's specification.
const MODEL_SPEC: u32 = 1;
const TASKS: u32 = 1;
const INPUTS: u32 = 2;
const SIGNATURE_NAME: u32 = 3;

#[derive(Default)]
pub struct Requests {
    /// The file, with only the requests that can still be answered.
    pub kept: Vec<u8>,
    pub dropped: usize,
}

/// Bytes at the end that are no whole record stay as they are.
pub fn answerable(mut file: &[u8], changes: &SignatureChanges) -> Requests {
    let mut requests = Requests::default();
    while let Some((record, rest)) = first_record(file) {
        if is_answered(&record[HEADER..record.len() - FOOTER], changes) {
            requests.kept.extend(record);
        } else {
            requests.dropped += 1;
        }
        file = rest;
    }
    requests.kept.extend(file);
    requests
}

fn first_record(file: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = usize::try_from(u64::from_le_bytes(*file.first_chunk()?)).ok()?;
    file.split_at_checked(length.checked_add(HEADER + FOOTER)?)
}

fn is_answered(log: &[u8], changes: &SignatureChanges) -> bool {
    let requests = |kind: u32| messages(log, kind).flat_map(|own| messages(own, REQUEST));
    // A session run names tensors, and so may need any part of the graph.
    if requests(SESSION_RUN).next().is_some() {
        return false;
    }
    let has_signature = |request: &[u8]| !changes.removed.iter().any(|name| name == signature_of(request));
    let tasks = requests(MULTI_INFERENCE).flat_map(|request| messages(request, TASKS));
    // These requests feed a batch of examples, which a fixed shape may not take.
    let mut of_examples = requests(CLASSIFY).chain(requests(REGRESS)).chain(tasks);
    let mut of_tensors = requests(PREDICT).chain(requests(PREDICT_STREAMED));
    of_examples.all(|request| has_signature(request) && !changes.inputs.contains_key(signature_of(request)))
        && of_tensors.all(|request| has_signature(request) && inputs_fit(request, changes))
}

fn signature_of(request: &[u8]) -> &str {
    let name = messages(request, MODEL_SPEC).flat_map(|spec| messages(spec, SIGNATURE_NAME)).last();
    match name.and_then(|name| str::from_utf8(name).ok()) {
        None | Some("") => Meta::DEFAULT_SIGNATURE,
        Some(name) => name,
    }
}

fn inputs_fit(request: &[u8], changes: &SignatureChanges) -> bool {
    let Some(changed_inputs) = changes.inputs.get(signature_of(request)) else { return true };
    changed_inputs.iter().all(|(key, wanted)| {
        let given = wire::map_value(request, INPUTS, key.as_bytes()).map(Constant::new);
        given.is_some_and(|given| given.dtype == wanted.dtype && given.shape.merge(&wanted.shape).is_some())
    })
}
