//! Finds the convolution or the matrix product that a tensor comes from.

use itertools::Itertools;

use crate::engine::{
    infer::{Layout, OpFacts, Weighted},
    ir::{Constant, DType, NodeId, Output},
    passes::{
        prepare::PREPARE_FIRST,
        refusal::Refusal,
        simplify::{codes, site::Site},
    },
    trace::Hint,
};

pub const FREEZE_FIRST: Hint =
    Hint::with_fix("Run inline, freeze and fold first, as --passes inference does.", &PREPARE_FIRST);

/// A few bytes can claim any number of channels, and each would get a bias.
const MAX_CHANNELS: usize = 1 << 22;

/// An op with weights, then perhaps its `BiasAdd`, and then perhaps the `Squeeze` of a 1-D convolution.
pub struct Layer {
    pub id: NodeId,
    pub bias: Option<NodeId>,
    squeeze: Option<NodeId>,
    pub dtype: DType,
    pub channels: usize,
    /// Of the tensor that the last of these nodes gives.
    pub rank: usize,
    pub channel_axis: usize,
    /// The `data_format` of a `BiasAdd` right after the op.
    pub bias_format: &'static str,
    /// How many weights in a row belong to one channel, before those of the next channel follow.
    pub run_length: usize,
}

impl Layer {
    pub fn giving(site: Site, mut tensor: Output) -> Option<Self> {
        let graph = site.graph;
        let mut step_over = |op: &str| {
            let id = tensor.node;
            if !graph[id].is(op) || !graph[id].inputs_fit_signature() {
                return None;
            }
            tensor = graph[id].inputs()[0];
            Some(id)
        };
        let squeeze = step_over("Squeeze");
        let bias = step_over("BiasAdd");

        let id = tensor.node;
        let node = &graph[id];
        let kind = node.op.weighted().filter(|_| node.inputs_fit_signature())?;
        let dtype = node.dtype_attr("T").filter(|dtype| dtype.is_floating())?;
        let layout = Layout::of(node)?;
        let mut rank = kind.rank().or_else(|| site.shape(tensor).rank())?;
        let mut channel_axis = layout.channel_axis(rank);
        let (channels, run_length) = channels_and_run_length(site, id, kind, channel_axis)?;

        if bias.is_some_and(|bias| Layout::of(&graph[bias]).map(|own| own.channel_axis(rank)) != Some(channel_axis)) {
            return None;
        }
        if let Some(squeeze) = squeeze {
            let dropped = site.unit_axis(squeeze, rank).filter(|&axis| axis != channel_axis)?;
            channel_axis -= usize::from(dropped < channel_axis);
            rank -= 1;
        }
        // A BiasAdd spells its format as in 4-D at any rank.
        let bias_format = layout.name(4);
        Some(Self { id, bias, squeeze, dtype, channels, rank, channel_axis, bias_format, run_length })
    }

    /// Whether the layer is just the op.
    pub fn is_bare(&self) -> bool {
        self.bias.is_none() && self.squeeze.is_none()
    }

    /// Checks that only the site's node gets any of the layer's values.
    pub fn check_private(&self, site: Site) -> Result<(), Refusal> {
        for (id, reader) in
            [Some(self.id), self.bias, self.squeeze, Some(site.id)].into_iter().flatten().tuple_windows()
        {
            site.check_private(id, reader)?;
        }
        Ok(())
    }

    /// A constant with one value, or with one for each channel, as one for each channel.
    pub fn values_of(&self, constant: &Constant) -> Option<Vec<f64>> {
        let mut values = constant.numbers()?.map(|number| number.real());
        match usize::try_from(constant.shape.elements()?).ok()? {
            1 => Some(vec![values.next()?; self.channels]),
            count if count == self.channels => Some(values.collect()),
            _ => None,
        }
    }

    pub fn bias_values(&self, site: Site) -> Result<Option<Vec<f64>>, Refusal> {
        let Some(bias) = self.bias else { return Ok(None) };
        match site.constant(site.graph[bias].inputs()[1]).and_then(|constant| self.values_of(&constant)) {
            Some(values) => Ok(Some(values)),
            None => {
                let because = format!("the bias of `{}` is not constant", site.graph[bias].name);
                Err(Refusal::new(&codes::NOT_CONSTANT, because).hint(FREEZE_FIRST))
            }
        }
    }
}

fn channels_and_run_length(site: Site, id: NodeId, kind: Weighted, channel_axis: usize) -> Option<(usize, usize)> {
    let node = &site.graph[id];
    let weights = node.inputs()[1];
    // `tf.Variable` refuses any other shape than the one that it declares.
    let shape = match site.constant(weights) {
        Some(constant) => constant.shape,
        None if site.graph[weights.node].op.is_pure() => site.shape(weights),
        None => site.state.shapes[weights].shape.clone(),
    };
    let (channels, run_length) = match (kind, shape.dims()?) {
        (Weighted::Convolution(rank), dims @ [.., outputs]) if dims.len() == rank => (*outputs, 1),
        (Weighted::Depthwise, &[_, _, inputs, multiplier]) if inputs > 0 => (inputs.checked_mul(multiplier)?, 1),
        // With groups, the filter has only the channels of one group.
        (Weighted::TransposedConvolution, &[_, _, outputs, inputs])
            if site.shape(id.output(0)).dim(channel_axis) == outputs =>
        {
            (outputs, inputs)
        }
        (Weighted::Product { transposed }, &[rows, columns]) => {
            if node.flag(transposed) {
                (rows, columns)
            } else {
                (columns, 1)
            }
        }
        _ => return None,
    };
    let channels = usize::try_from(channels).ok().filter(|channels| (1..=MAX_CHANNELS).contains(channels))?;
    Some((channels, usize::try_from(run_length).ok().filter(|&length| length > 0)?))
}
