//! Writes the messages of TensorFlow's profiler, event logs and debug information.

use itertools::Itertools;
use passlens::unstable::engine::ir::wire;

pub fn field(number: u32, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    wire::put_bytes(&mut bytes, number, content.as_ref());
    bytes
}

pub fn number(field: u32, value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    wire::put_key(&mut bytes, field, wire::WireType::Varint);
    wire::put_varint(&mut bytes, value);
    bytes
}

/// The file of `passlens profile`, from lines of `name Op microseconds`.
pub fn own_profile(lines: &str) -> String {
    let op = |line: &str| {
        let (name, op, micros) = line.split(' ').collect_tuple().unwrap();
        serde_json::json!({"name": name, "op": op, "us": micros.parse::<f64>().unwrap()})
    };
    serde_json::json!({"passlens_profile": 1, "ops": lines.lines().map(op).collect_vec()}).to_string()
}

/// Its name, its start and length in microseconds, and a stat with its value if the name is not empty.
pub type Event<'a> = (&'a str, u64, u64, [&'a str; 2]);

/// One plane of an `XSpace`, from the name and the events of each line.
pub fn plane(name: &str, lines: &[(&str, &[Event])]) -> Vec<u8> {
    let events = || lines.iter().flat_map(|(_, events)| *events);
    let texts = events().flat_map(|&(name, _, _, [stat, _])| [name, stat]).unique().collect_vec();
    let id = |text: &str| texts.iter().position(|&known| known == text).unwrap() as u64 + 1;
    let mut plane = [number(1, 7), field(2, name)].concat();
    for (line_name, events) in lines {
        let mut line = field(2, line_name);
        for &(name, start, length, [stat, value]) in *events {
            let stats =
                if stat.is_empty() { Vec::new() } else { field(4, [number(1, id(stat)), field(5, value)].concat()) };
            let times = [number(2, start * 1_000_000), number(3, length * 1_000_000)].concat();
            line.extend(field(4, [number(1, id(name)), times, stats].concat()));
        }
        plane.extend(field(3, line));
    }
    for table in [4, 5] {
        for text in &texts {
            plane.extend(field(table, [number(1, id(text)), field(2, field(2, text))].concat()));
        }
    }
    field(1, plane)
}

/// A node's name, its label and its microseconds.
type NodeStats<'a> = (&'a str, &'a str, u64);

/// A `RunMetadata`, from each device's name and nodes.
pub fn run_metadata(devices: &[(&str, &[NodeStats])]) -> Vec<u8> {
    let mut stats = Vec::new();
    for (device, nodes) in devices {
        let node = |&(name, label, micros): &NodeStats| {
            field(2, [field(1, name), number(5, micros), field(8, label)].concat())
        };
        stats.extend(field(1, [field(1, device), nodes.iter().flat_map(node).collect()].concat()));
    }
    field(1, stats)
}

/// An event file.
pub fn records(events: &[Vec<u8>]) -> Vec<u8> {
    let checksum = |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes();
    let mut file = Vec::new();
    for event in [field(3, "brain.Event:2")].iter().chain(events) {
        let length = (event.len() as u64).to_le_bytes();
        file.extend([&length[..], &checksum(&length), event, &checksum(event)].concat());
    }
    file
}

/// A `GraphDebugInfo`, from each key's frames as `file:line:function`, the outermost first.
pub fn debug_info(traces: &[(&str, &[&str])]) -> Vec<u8> {
    let parts = |frame: &str| -> (String, u64, String) {
        let (function, line, file) = frame.rsplitn(3, ':').collect_tuple().unwrap();
        (file.to_owned(), line.parse().unwrap(), function.to_owned())
    };
    let files = traces.iter().flat_map(|(_, frames)| *frames).map(|frame| parts(frame).0).unique().collect_vec();
    let mut info = files.iter().flat_map(|file| field(1, file)).collect_vec();
    for (key, frames) in traces {
        let mut trace = Vec::new();
        for (file, line, function) in frames.iter().map(|frame| parts(frame)) {
            let index = files.iter().position(|known| *known == file).unwrap() as u64;
            trace.extend(field(1, [number(1, index), number(2, line), field(4, function)].concat()));
        }
        wire::put_map_entry(&mut info, 2, key.as_bytes(), &trace);
    }
    info
}

/// A binary GraphDef with debug information.
pub fn graph_with_sources(text: &str, traces: &[(&str, &[&str])]) -> Vec<u8> {
    [binary(text), field(5, debug_info(traces))].concat()
}

pub fn binary(text: &str) -> Vec<u8> {
    let model = crate::support::parse(text);
    crate::support::encode(&model, &model.graph, passlens::unstable::formats::Encoding::Binary)
}
