//! The `XSpace` that TensorFlow's profiler writes as `.xplane.pb`.
//!
//! It has a *plane* for the host and one for each device. A plane has a *line* for each thread or stream, and a line has
//! events. An event's name, and the names of its *stats*, are ids into two tables at the end of the plane.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{
    partial::{Reader, number, text},
    sums::{Place, Sums, split_op},
};
use crate::engine::ir::{Timings, wire, wire::WireError};

const PLANE: u32 = 1;
// Of `XPlane`, and of `XLine`, `XEventMetadata` and `XStatMetadata` too.
const NAME: u32 = 2;
// Of `XPlane`.
const LINE: u32 = 3;
const EVENT_METADATA: u32 = 4;
const STAT_METADATA: u32 = 5;
// Of `XLine`.
const EVENT: u32 = 4;
// Of `XEvent`, and the first of `XStat` too.
const METADATA_ID: u32 = 1;
const OFFSET_PICOS: u32 = 2;
const DURATION_PICOS: u32 = 3;
const EVENT_STAT: u32 = 4;
// Of `XEventMetadata`.
const SHARED_STAT: u32 = 5;
// Of `XStat`.
const TEXT: u32 = 5;
const TEXT_ID: u32 = 7;

/// The op that stands for the kernels of a module that XLA has compiled.
const XLA_MODULE: &str = "XlaModule";
/// An op that ends asynchronously has this event for the part that runs at once.
const ASYNC_START: &str = "ExecutorState::ProcessAsync::Start";

/// An op's name, and its type.
type OpName<'a> = (&'a str, &'a str);

pub fn parse(bytes: &[u8], reader: &Reader) -> Result<Timings, WireError> {
    let mut sums = Sums::default();
    reader.each(bytes, PLANE, |bytes| {
        let mut plane = Plane::new(bytes, reader)?;
        reader.each(bytes, LINE, |line| plane.add_line(line, reader))?;
        for (&(name, op), &index) in &plane.indices {
            let Total { picos, count } = plane.totals[index as usize];
            sums.add(name, op, plane.place, picos / 1e6, count);
        }
        Ok(())
    })?;
    Ok(Timings { ops: sums.finish(), ..Timings::default() })
}

/// What all events with one id share.
struct EventKind<'a> {
    name: &'a str,
    /// The op that the name or the shared stats state.
    op: Option<OpName<'a>>,
}

#[derive(Clone, Copy, Default)]
struct Total {
    picos: f64,
    count: u64,
}

struct Span {
    start: i64,
    end: i64,
    /// An index into [`Plane::totals`].
    op: u32,
}

struct Plane<'a> {
    place: Place,
    kinds: HashMap<i64, EventKind<'a>>,
    /// The names of stats, and the texts that stats refer to.
    texts: HashMap<i64, &'a str>,
    indices: HashMap<OpName<'a>, u32>,
    totals: Vec<Total>,
}

impl<'a> Plane<'a> {
    fn new(bytes: &'a [u8], reader: &Reader) -> Result<Self, WireError> {
        let place = if text(bytes, NAME).starts_with("/device:") { Place::Device } else { Place::Host };
        let (kinds, texts, indices) = Default::default();
        let mut plane = Self { place, kinds, texts, indices, totals: Vec::new() };
        reader.each(bytes, STAT_METADATA, |entry| {
            plane.texts.insert(number(entry, wire::MAP_KEY), text(wire::map_entry(entry).1, NAME));
            Ok(())
        })?;
        reader.each(bytes, EVENT_METADATA, |entry| {
            let (_, metadata) = wire::map_entry(entry);
            let name = text(metadata, NAME);
            let op = split_op(name).or_else(|| plane.op_in_stats(metadata, SHARED_STAT));
            plane.kinds.insert(number(entry, wire::MAP_KEY), EventKind { name, op });
            Ok(())
        })?;
        Ok(plane)
    }

    /// The value of the stat with this name, among those in a field of `message`.
    fn stat(&self, message: &'a [u8], field: u32, name: &str) -> Option<&'a str> {
        let stat =
            wire::messages(message, field).find(|stat| self.texts.get(&number(stat, METADATA_ID)) == Some(&name))?;
        match wire::last(stat, TEXT_ID) {
            Some(_) => self.texts.get(&number(stat, TEXT_ID)).copied(),
            None => Some(text(stat, TEXT)),
        }
    }

    /// The op that has launched a kernel, or else the module that XLA has compiled the kernel for.
    fn op_in_stats(&self, message: &'a [u8], field: u32) -> Option<OpName<'a>> {
        let launcher = self.stat(message, field, "tf_op").and_then(split_op);
        launcher.or_else(|| Some((self.stat(message, field, "hlo_module")?, XLA_MODULE)))
    }

    /// `None` for an event of the runtime's own.
    fn op_of(&self, event: &'a [u8]) -> Option<OpName<'a>> {
        let kind = self.kinds.get(&number(event, METADATA_ID))?;
        if kind.name == ASYNC_START {
            return self.stat(event, EVENT_STAT, "name").zip(self.stat(event, EVENT_STAT, "kernel_type"));
        }
        let op = kind.op.or_else(|| self.op_in_stats(event, EVENT_STAT));
        // All that a device does is work, such as a copy that no op has asked for.
        if self.place == Place::Device { op.or(Some((kind.name, ""))) } else { op }
    }

    fn add_line(&mut self, line: &'a [u8], reader: &Reader) -> Result<(), WireError> {
        // A device's other lines repeat its streams in other terms.
        if self.place == Place::Device && !text(line, NAME).starts_with("Stream") {
            return Ok(());
        }
        let mut spans = Vec::new();
        reader.each(line, EVENT, |event| {
            if let Some(op) = self.op_of(event) {
                let next = self.indices.len() as u32;
                let start = number(event, OFFSET_PICOS);
                let end = start.saturating_add(number(event, DURATION_PICOS).max(0));
                spans.push(Span { start, end, op: *self.indices.entry(op).or_insert(next) });
            }
            Ok(())
        })?;
        self.totals.resize(self.indices.len(), Total::default());
        self.add_own_times(spans);
        Ok(())
    }

    /// An op that runs others on its thread, as a call or a loop does, gets only the time between those.
    fn add_own_times(&mut self, mut spans: Vec<Span>) {
        spans.sort_unstable_by_key(|span| (span.start, Reverse(span.end), span.op));
        let mut open: Vec<Span> = Vec::new();
        for span in spans {
            while open.last().is_some_and(|outer| outer.end < span.end || outer.end <= span.start) {
                open.pop();
            }
            let picos = span.end.abs_diff(span.start) as f64;
            if let Some(outer) = open.last() {
                self.totals[outer.op as usize].picos -= picos;
            }
            let total = &mut self.totals[span.op as usize];
            total.picos += picos;
            total.count += 1;
            open.push(span);
        }
    }
}
