//! What a box's colour can stand for, beside the changes.

use egui::Color32;

use super::analysis::Analysis;
use crate::{
    app::style::{theme, theme::CATEGORIES},
    base::words,
    engine::{
        driver::times::Times,
        infer::{Layout, OpCategory, OpFacts, State},
        ir::NodeId,
    },
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Colouring {
    /// Only what the pass does and decides.
    #[default]
    Changes,
    OpKind,
    Layout,
    Device,
    Cluster,
    /// By the share of the first profile's time.
    Time,
}

/// The least share of the time for each colour, coolest first. A node with less has no colour.
const TIME_SHARES: [f64; theme::HEATS] = [0.002, 0.01, 0.05, 0.2];

/// What a convolution or a matrix product counts for in a folded scope, where any other node counts for 1.
const HEAVY_OP_WEIGHT: usize = 12;

impl Colouring {
    pub fn offered(analysis: &Analysis) -> impl Iterator<Item = Self> + use<> {
        let by_time = if analysis.times.is_empty() { None } else { Some(Self::Time) };
        [Self::Changes, Self::OpKind, Self::Layout, Self::Device, Self::Cluster].into_iter().chain(by_time)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Changes => "changes",
            Self::OpKind => "op kind",
            Self::Layout => "layout",
            Self::Device => "device",
            Self::Cluster => "cluster",
            Self::Time => "time",
        }
    }

    pub fn color(self, category: usize) -> Color32 {
        if self == Self::Time { theme::of_heat(category) } else { theme::of_category(category) }
    }

    /// The category of a node or a scope that takes this long.
    pub fn of_time(times: &Times, micros: f64) -> Option<usize> {
        TIME_SHARES.iter().rposition(|&least| times.share(micros) >= least)
    }

    /// The index of a node's colour, below [`CATEGORIES`].
    pub fn category(self, analysis: &Analysis, State { graph, shapes }: &State, id: NodeId) -> Option<usize> {
        match self {
            Self::Changes => None,
            Self::OpKind => graph[id].op.category().map(|category| category as usize),
            Self::Layout => shapes[id.output(0)].layout.map(|layout| usize::from(layout != Layout::ChannelsFirst)),
            Self::Device => analysis.common_devices.iter().position(|device| *device == graph[id].device),
            Self::Cluster => analysis.run.clustering().holding(id).map(|cluster| cluster % CATEGORIES),
            Self::Time => {
                let times = analysis.times.first()?;
                Self::of_time(times, times.of(id)?)
            }
        }
    }

    /// What a node counts for in a folded scope: a block is known by its convolution, not by its many additions.
    pub fn weight(self, category: usize) -> usize {
        let is_heavy =
            matches!(OpCategory::ALL.get(category), Some(OpCategory::Convolution | OpCategory::MatrixProduct));
        if self == Self::OpKind && is_heavy { HEAVY_OP_WEIGHT } else { 1 }
    }

    /// Each category's name and colour, and last the colour of the nodes that have no category.
    pub fn legend(self, analysis: &Analysis) -> Vec<(String, Color32)> {
        let (names, uncategorized): (Vec<String>, _) = match self {
            Self::Changes => return Vec::new(),
            Self::OpKind => (OpCategory::ALL.map(|category| category.title().to_owned()).into(), "Other"),
            Self::Layout => (vec!["Channels first".to_owned(), "Channels last".to_owned()], "No layout"),
            Self::Device => {
                (analysis.common_devices.iter().map(ToString::to_string).collect(), "No device, or another")
            }
            Self::Cluster => (cluster_names(analysis), "In no cluster"),
            Self::Time => {
                (TIME_SHARES.map(|share| format!("From {} of the time", words::percent(share))).into(), "Less")
            }
        };
        let categories = names.into_iter().enumerate().map(|(index, name)| (name, self.color(index)));
        categories.chain([(uncategorized.to_owned(), theme::zoomed_out_box())]).collect()
    }
}

/// For each colour: the first cluster that has it, and how many others share it.
fn cluster_names(analysis: &Analysis) -> Vec<String> {
    let clusters = &analysis.run.clustering().all;
    let mut names = Vec::new();
    for (index, cluster) in clusters.iter().enumerate().take(CATEGORIES) {
        let name = cluster.short_name();
        names.push(match (clusters.len() - index - 1) / CATEGORIES {
            0 => name.to_owned(),
            more => format!("{name} and {} more", words::grouped(more)),
        });
    }
    names
}
