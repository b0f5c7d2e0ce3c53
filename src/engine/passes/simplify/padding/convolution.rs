//! A convolution's window, and the attributes that give it some padding.

use itertools::Itertools;

use crate::engine::{
    infer::{Layout, OpFacts, Weighted},
    ir::{AttrBuf, Dims, Input, NodeId, Output, Shape},
    passes::{
        refusal::Refusal,
        simplify::{
            codes,
            proposal::Change,
            settings::Settings,
            site::{Site, with_unit_axis},
        },
    },
    trace::{Fix, Hint},
};

const ALLOW_EXPLICIT: Hint = Hint::with_fix(
    "Set simplify.explicit_padding=true.",
    &Fix::Set { key: "simplify.explicit_padding", value: "true" },
);
/// Sizes beyond this are no real model's, and could overflow.
pub const MAX_SIZE: i64 = 1 << 20;

/// For each axis: the zeros before and after it.
pub type Pads = Vec<[i64; 2]>;

/// The lists have an entry for each axis of the input.
pub struct Convolution {
    pub id: NodeId,
    pub kind: Weighted,
    pub rank: usize,
    layout: Layout,
    window: Dims,
    pub strides: Dims,
    pub dilations: Dims,
    /// The `ExpandDims` that makes an image of a 1-D convolution's input, and the axis that it adds.
    pub expansion: Option<(NodeId, usize)>,
}

impl Convolution {
    pub fn read(site: Site, id: NodeId) -> Option<Self> {
        let node = &site.graph[id];
        let kind = node.op.weighted().filter(|kind| matches!(kind, Weighted::Convolution(_) | Weighted::Depthwise))?;
        let rank = kind.rank()?;
        let layout = Layout::of(node)?;
        let strides = node.attr("strides")?.ints();
        let dilations = node.attr("dilations")?.ints();
        let is_sane = |list: &Dims| list.len() == rank && list.iter().all(|entry| (1..MAX_SIZE).contains(entry));
        if !node.inputs_fit_signature() || !is_sane(&strides) || !is_sane(&dilations) {
            return None;
        }
        // Some kernels of a depthwise convolution ignore its dilations, and some do not.
        if kind == Weighted::Depthwise && dilations.iter().any(|&dilation| dilation != 1) {
            return None;
        }
        let expansion = site.passable(node.input(0)?, &["ExpandDims"]);
        let expansion = expansion.and_then(|id| Some((id, site.unit_axis(id, rank)?)));
        Some(Self { id, kind, rank, layout, window: Dims::new(), strides, dilations, expansion })
    }

    /// Also reads the size of the filter, which may take an inference.
    pub fn with_window(mut self, site: Site) -> Self {
        let filter = site.shape(site.graph[self.id].inputs()[1]);
        self.window = Dims::from_elem(1, self.rank);
        for (index, axis) in self.layout.spatial_axes(self.rank).enumerate() {
            self.window[axis] = filter.dim(index);
        }
        self
    }

    /// The input through which the data comes.
    pub fn entrance(&self) -> Input {
        Input::new(self.expansion.map_or(self.id, |(expansion, _)| expansion), 0)
    }

    /// A list with an entry for each axis of the data, as one for each axis of the convolution. `None` for another length.
    pub fn per_own_axis<T: Clone>(&self, mut entries: Vec<T>, for_added_axis: T) -> Option<Vec<T>> {
        if let Some((_, axis)) = self.expansion {
            entries.insert(axis.min(entries.len()), for_added_axis);
        }
        if entries.len() == self.rank { Some(entries) } else { None }
    }

    pub fn as_own_shape(&self, shape: &Shape) -> Shape {
        self.expansion.map_or_else(|| shape.clone(), |(_, axis)| with_unit_axis(shape, axis))
    }

    pub fn is_spatial(&self, axis: usize) -> bool {
        self.layout.spatial_axes(self.rank).contains(&axis)
    }

    /// What the padding `SAME` comes to. `None` if that depends on an unknown size.
    fn same_pads(&self, input: &Shape) -> Option<Pads> {
        let mut pads = Vec::new();
        for axis in 0..self.rank {
            let (size, stride) = (input.dim(axis), self.strides[axis]);
            if !(1..MAX_SIZE).contains(&self.window[axis]) || (stride > 1 && size <= 0) {
                return None;
            }
            let reach = (self.window[axis] - 1) * self.dilations[axis] + 1;
            let covered_by_last_step = if stride > 1 { (size - 1) % stride + 1 } else { 1 };
            let total = (reach - covered_by_last_step).max(0);
            pads.push([total / 2, total - total / 2]);
        }
        Some(pads)
    }

    /// The zeros that the convolution adds as it is.
    pub fn own_pads(&self, site: Site) -> Option<Pads> {
        let node = &site.graph[self.id];
        match node.text_attr("padding")? {
            "VALID" => Some(vec![[0, 0]; self.rank]),
            "SAME" => self.same_pads(&site.shape(node.inputs()[0])),
            _ => pairs(&node.attr("explicit_paddings")?.ints()).filter(|pads| pads.len() == self.rank),
        }
    }

    /// The changes with which the convolution reads `source`, and adds these zeros.
    pub fn reading(&self, site: Site, source: Output, pads: &Pads) -> Result<Vec<Change>, Refusal> {
        let padding = self.name_of_padding(site, source, pads)?;
        let mut changes =
            vec![Change::Read(self.entrance(), source), Change::SetAttr(self.id, "padding", AttrBuf::text(padding))];
        if padding == "EXPLICIT" || site.graph[self.id].text_attr("padding") == Some("EXPLICIT") {
            let listed = if padding == "EXPLICIT" { pads.concat() } else { Vec::new() };
            changes.push(Change::SetAttr(self.id, "explicit_paddings", AttrBuf::ints(listed)));
        }
        if let Some((expansion, _)) = self.expansion {
            site.check_private(expansion, self.id)?;
            changes.push(Change::Reshaped(expansion, self.as_own_shape(&site.state.shapes[source].shape)));
        }
        Ok(changes)
    }

    fn name_of_padding(&self, site: Site, source: Output, pads: &Pads) -> Result<&'static str, Refusal> {
        let refuse = |because: &'static str| Refusal::new(&codes::PAD_KEPT, because);
        if (0..self.rank).any(|axis| !self.is_spatial(axis) && pads[axis] != [0, 0]) {
            return Err(refuse("a convolution cannot pad the batch or the channels"));
        }
        if pads.iter().all(|&pair| pair == [0, 0]) {
            return Ok("VALID");
        }
        if self.same_pads(&self.as_own_shape(&site.shape(source))).as_ref() == Some(pads) {
            return Ok("SAME");
        }
        if self.kind == Weighted::Convolution(5) {
            return Err(refuse("a 3-D convolution pads only as SAME does"));
        }
        if !site.context.job.settings::<Settings>().explicit_padding {
            return Err(refuse("its padding would be neither SAME nor VALID").hint(ALLOW_EXPLICIT).routine());
        }
        Ok("EXPLICIT")
    }
}

/// The rows of a list of paddings or crops. `None` if one is negative.
pub fn pairs(entries: &[i64]) -> Option<Pads> {
    if !entries.iter().all(|entry| (0..MAX_SIZE).contains(entry)) {
        return None;
    }
    Some(entries.iter().copied().tuples().map(|(before, after)| [before, after]).collect())
}
