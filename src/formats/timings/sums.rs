//! Adds up the events of each op.

use foldhash::HashMap;
use itertools::Itertools;

use crate::{base::typed::is_identifier, engine::ir::TimedOp};

/// Where an event has taken place.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Host,
    /// A kernel on an accelerator.
    Device,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    micros: f64,
    count: u64,
}

#[derive(Default)]
pub struct Sums {
    /// By the name of an op and its type, and then by [`Place`].
    by_op: HashMap<(String, String), [Sum; 2]>,
}

impl Sums {
    pub fn add(&mut self, name: &str, op: &str, place: Place, micros: f64, count: u64) {
        // Receiving is waiting for an op on another device, whose time counts already.
        if !matches!(op, "_Recv" | "_HostRecv") {
            let sum = &mut self.by_op.entry((name.to_owned(), op.to_owned())).or_default()[place as usize];
            sum.micros += micros.max(0.0);
            sum.count += count;
        }
    }

    /// An op that has kernels on a device only launches them on the host, so its time is that of the kernels.
    pub fn finish(self) -> Vec<TimedOp> {
        let mut ops = Vec::new();
        for ((name, op), [host, device]) in self.by_op.into_iter().sorted_by(|(a, _), (b, _)| a.cmp(b)) {
            let micros = if device.count > 0 { device.micros } else { host.micros };
            ops.push(TimedOp { name, op, micros, count: if host.count > 0 { host.count } else { device.count } });
        }
        ops
    }
}

/// The name and the op in `conv/Relu:_FusedConv2D`. `None` for any other event, such as `Executor::Run`.
pub fn split_op(event: &str) -> Option<(&str, &str)> {
    // Arguments may follow, as in `#id=3#`, and on a GPU the kernel, after `@@`.
    let event = event.split(['#', '@']).next().unwrap_or(event);
    let (name, op) = event.split_once(':')?;
    let is_op = is_identifier(op.trim_start_matches('_')) && !op.starts_with(|first: char| first.is_lowercase());
    if is_op && !name.is_empty() && !name.contains(' ') { Some((name, op)) } else { None }
}
