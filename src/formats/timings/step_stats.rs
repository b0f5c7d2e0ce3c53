//! The `StepStats` of a `RunMetadata`, which a session fills in for one traced step.

use super::{
    partial::{Reader, number, text},
    sums::{Place, Sums, split_op},
};
use crate::engine::ir::{Timings, wire::WireError};

const STEP_STATS: u32 = 1;
const DEVICE_STATS: u32 = 1;
// Of `DeviceStepStats`.
const DEVICE: u32 = 1;
const NODE_STATS: u32 = 2;
// Of `NodeExecStats`. The times count from the node's start.
const NODE_NAME: u32 = 1;
const ALL_END_MICROS: u32 = 5;
const LABEL: u32 = 8;
const OP_START_NANOS: u32 = 14;
const OP_END_NANOS: u32 = 15;

/// A profiler's `XSpace` starts with a message in field 1 too, but that has no message as its own field 1.
pub fn is_run_metadata(bytes: &[u8]) -> bool {
    const FIELD_1_AS_MESSAGE: u8 = 0x0a;
    let mut is_found = false;
    let _ = Reader::default().each(bytes, STEP_STATS, |stats| {
        is_found |= stats.first() == Some(&FIELD_1_AS_MESSAGE);
        Ok(())
    });
    is_found
}

pub fn parse(bytes: &[u8], reader: &Reader) -> Result<Timings, WireError> {
    let mut sums = Sums::default();
    reader.each(bytes, STEP_STATS, |stats| {
        reader.each(stats, DEVICE_STATS, |device| {
            let Some(place) = place_of(text(device, DEVICE)) else { return Ok(()) };
            reader.each(device, NODE_STATS, |node| {
                add_node(node, place, &mut sums);
                Ok(())
            })
        })
    })?;
    Ok(Timings { is_of_one_run: true, ops: sums.finish(), ..Timings::default() })
}

/// `None` for a list that repeats another: a GPU's single streams, and the tracer's view of the host.
fn place_of(device: &str) -> Option<Place> {
    if device.ends_with("/stream:all") {
        Some(Place::Device)
    } else if device.contains("/stream:") || device.ends_with("/memcpy") || device.starts_with("/host:") {
        None
    } else {
        Some(Place::Host)
    }
}

fn add_node(node: &[u8], place: Place, sums: &mut Sums) {
    let stated = text(node, NODE_NAME);
    // The label reads `[allocator] name = Op(inputs)`.
    let op_in_label = || text(node, LABEL).split_once(" = ").and_then(|(_, call)| call.split('(').next());
    let (name, op) = split_op(stated).unwrap_or_else(|| (stated, op_in_label().unwrap_or_default()));
    let micros = match number(node, OP_END_NANOS) {
        0 => number(node, ALL_END_MICROS) as f64,
        end => end.saturating_sub(number(node, OP_START_NANOS)) as f64 / 1e3,
    };
    if !name.is_empty() {
        sums.add(name, op, place, micros, 1);
    }
}
