//! What both strategies settle before they change anything, and the tests that every candidate takes.

use super::{codes, cpu};
use crate::engine::{
    infer::{Layout, Sensitive},
    ir::{
        AttrBuf, BodyId, DType, Device, Devices, Graph, Node, NodeId, PER_AXIS_ATTRS, Permutation, Target, loop_depths,
        placed_type, sorted_in,
    },
    passes::{pass::Job, refusal::Refusal},
};

pub struct Course<'a> {
    pub job: Job<'a>,
    /// The layout to adopt.
    pub layout: Layout,
    /// The original nodes, in the order of visiting.
    pub order: Vec<NodeId>,
    /// The graph proper, and the functions that the pass may edit.
    bodies: Vec<Option<BodyId>>,
    loop_depths: Vec<u32>,
}

pub fn is_on_target(node: &Node, devices: Devices) -> bool {
    let is_target = |kind: &str| kind.to_ascii_uppercase().contains(devices.target().device_type());
    if node.device.is_empty() {
        return devices.place;
    }
    if devices.moves_to_cpu() {
        // A name such as `/job:worker` or `/device:CPU:*` allows a CPU too.
        return Device::parse(&node.device).is_some_and(|device| device.kind.is_none_or(|kind| is_target(&kind)));
    }
    placed_type(&node.device).is_some_and(|kind| is_target(&kind))
}

pub fn on_target(node: &Node, devices: Devices) -> Result<(), Refusal> {
    if is_on_target(node, devices) {
        return Ok(());
    }
    let target = devices.target().device_type();
    Err(match node.device.as_str() {
        "" if devices.follows_file() => {
            Refusal::new(&codes::NOT_PLACED, "no target is named, and the file does not place it on a GPU")
        }
        "" => Refusal::new(&codes::OTHER_DEVICE, "it has no device")
            .hint("Let such nodes count as on the target: leave out --no-place."),
        device => {
            let because = match placed_type(device) {
                Some(_) => format!("it is placed on {device}, and the target is a {target}"),
                None => format!("its device, {device}, does not give both a type and an index"),
            };
            Refusal::new(&codes::OTHER_DEVICE, because)
                .hint("Change the target, or save the graph without devices (clear_devices=True).")
        }
    })
}

impl<'a> Course<'a> {
    pub fn new(job: Job<'a>, graph: &Graph, layout: Layout, functions: Vec<BodyId>) -> Self {
        let bodies: Vec<_> = [None].into_iter().chain(functions.into_iter().map(Some)).collect();
        let order: Vec<_> = bodies.iter().flat_map(|&body| sorted_in(graph, body).order).collect();
        Self { job, layout, loop_depths: loop_depths(graph, &order), order, bodies }
    }

    pub fn left(&self, rank: usize) -> &'static str {
        self.layout.other().name(rank)
    }

    pub fn adopted(&self, rank: usize) -> &'static str {
        self.layout.name(rank)
    }

    /// Axis `i` of the adopted layout is axis `entering[i]` of the one being left.
    pub fn entering(&self, rank: usize) -> &'static [usize] {
        self.layout.other().leaving(rank)
    }

    /// The inverse of [`Self::entering`]: where each axis goes.
    pub fn leaving(&self, rank: usize) -> &'static [usize] {
        self.layout.leaving(rank)
    }

    /// Whether the pass found the node there.
    pub fn is_original(&self, id: NodeId) -> bool {
        id.index() < self.loop_depths.len()
    }

    /// The nodes that the pass works on, as they are now.
    pub fn ids(&self, graph: &Graph) -> impl Iterator<Item = NodeId> {
        self.bodies.iter().flat_map(|&body| graph.ids_in(body))
    }

    /// 0 for an inserted node.
    pub fn loop_depth(&self, id: NodeId) -> u32 {
        self.loop_depths.get(id.index()).copied().unwrap_or(0)
    }

    pub fn is_in_loop(&self, id: NodeId) -> bool {
        self.loop_depth(id) > 0
    }

    /// Whether a node must be converted although Grappler would pass it over: the target's CPU could not run it.
    pub fn must_convert(&self, node: &Node) -> bool {
        self.job.devices.moves_to_cpu() && cpu::needs_conversion(node)
    }

    /// Passes for a node that is read, and only by other nodes.
    pub fn internal(&self, graph: &Graph, id: NodeId) -> Result<(), Refusal> {
        if let Some(role) = self.job.roles.of(id) {
            let refusal = Refusal::new(&codes::PRESERVED, format!("it is {}", role.participle()));
            return Err(refusal.hint("Whoever runs the graph relies on this node's name and shape."));
        }
        if graph.readers(id).is_empty() && !self.must_convert(&graph[id]) {
            return Err(Refusal::new(&codes::UNUSED, "nothing reads it"));
        }
        Ok(())
    }

    /// Refuses an op that is in the adopted layout.
    pub fn not_adopted_yet(&self, node: &Node) -> Result<(), Refusal> {
        match node.text_attr("data_format").filter(|_| Layout::of(node) == Some(self.layout)) {
            Some(format) => Err(Refusal::new(&codes::ALREADY_CONVERTED, format!("it is in {format} already"))),
            None => Ok(()),
        }
    }

    /// Passes for an op whose `data_format` names the layout that is left, as it is spelled at this rank.
    pub fn in_left_format(&self, node: &Node, rank: usize) -> Result<(), Refusal> {
        match node.text_attr("data_format").unwrap_or_default() {
            format if format == self.left(rank) => Ok(()),
            format => {
                let because = format!("its data_format is \"{format}\", not {}", self.left(rank));
                Err(Refusal::new(&codes::UNSUPPORTED, because))
            }
        }
    }

    /// The attributes that change when an op with a `data_format` adopts the layout.
    pub fn format_attrs(
        &self,
        node: &Node,
        rank: usize,
        spelled_rank: usize,
    ) -> Result<Vec<(&'static str, AttrBuf)>, Refusal> {
        let mut attrs = vec![("data_format", AttrBuf::text(self.adopted(spelled_rank)))];
        let order: Permutation = self.layout.other().change(rank);
        for (key, width) in PER_AXIS_ATTRS {
            let entries = node.own_attr(key).map(|attr| attr.ints()).unwrap_or_default();
            if !entries.is_empty() && entries.len() != rank * width {
                let because =
                    format!("its {key} has {} entries at rank {rank}, on which TensorFlow would fail", entries.len());
                return Err(Refusal::new(&codes::TENSORFLOW_FAILS, because));
            }
            if order.apply(&entries).ne(entries.iter().copied()) {
                attrs.push((key, AttrBuf::ints(order.apply(&entries))));
            }
        }
        Ok(attrs)
    }

    /// Completes a `DataFormatVecPermute` or `DataFormatDimMap` that reads from `producer`.
    pub fn with_formats(&self, converter: Node, producer: &Node, dtype: DType, from: Layout, rank: usize) -> Node {
        let converter = converter
            .with_attr("src_format", AttrBuf::text(from.name(rank)))
            .with_attr("dst_format", AttrBuf::text(from.other().name(rank)));
        match self.is_in_host_memory(producer, dtype) {
            true => converter.with_attr("_kernel", AttrBuf::text("host")),
            false => converter,
        }
    }

    /// On a GPU, TensorFlow keeps int32 tensors and shapes in the host's memory.
    fn is_in_host_memory(&self, producer: &Node, dtype: DType) -> bool {
        let devices = self.job.devices;
        let on_accelerator = match placed_type(&producer.device) {
            Some(kind) => !kind.eq_ignore_ascii_case("cpu"),
            None => producer.device.is_empty() && devices.place && *devices.target() != Target::Cpu,
        };
        let gives_shape = matches!(producer.op.name(), "Shape" | "ShapeN" | "Size" | "Rank");
        on_accelerator && (dtype == DType::INT32 || gives_shape) && !producer.flag("_xla_input")
    }
}

/// The rank that a node's `data_format` spells out, if its rule allows that.
pub fn rank_by_format(node: &Node, rule: &Sensitive) -> Result<usize, Refusal> {
    let format = node.text_attr("data_format").unwrap_or_default();
    if rule.ranks.contains(&format.len()) {
        return Ok(format.len());
    }
    Err(Refusal::new(&codes::UNSUPPORTED, format!("there is no rule for the data_format {format}")))
}

/// Comes first: the other tests index the inputs that the op's signature promises.
pub fn well_formed(node: &Node, outputs: usize) -> Result<(), Refusal> {
    if node.inputs_fit_signature() && !node.data_inputs().is_empty() && outputs > 0 {
        return Ok(());
    }
    Err(Refusal::new(&codes::MALFORMED, format!("its inputs and attributes do not fit {}", node.op)))
}
