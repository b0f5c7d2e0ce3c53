//! The phase `mark`: the clusters that are large enough get their names.

use itertools::Itertools;
use smol_str::{SmolStr, format_smolstr};

use super::{
    codes,
    context::Context,
    runtime::{Vertex, VertexKind},
};
use crate::{
    base::words,
    engine::{
        infer::stored_clusters::{XLA_CLUSTER, XLA_CLUSTERED},
        ir::{AttrBuf, Graph, Node, NodeId},
        passes::cluster::{core, core::Emit},
        trace::{Fix, Halt, Hint, Mark, Patch, Recorder, Remark, Subject},
    },
};

const KEEP_SMALL: Hint =
    Hint::with_fix("Lower xla.min_cluster_size.", &Fix::Set { key: "xla.min_cluster_size", value: "1" });

/// Which cluster each vertex is in, from marking on.
#[derive(Clone)]
pub struct Assignment {
    /// By vertex: the number of its cluster.
    pub cluster_of: Vec<Option<usize>>,
    pub count: usize,
}

impl Assignment {
    pub fn are_together(&self, first: Vertex, second: Vertex) -> bool {
        self.cluster_of[first].is_some() && self.cluster_of[first] == self.cluster_of[second]
    }

    /// By number: the cluster's nodes, each after its inputs.
    pub fn members(&self, context: &Context) -> Vec<Vec<NodeId>> {
        let mut members = vec![Vec::new(); self.count];
        for &vertex in &context.order {
            if let Some((cluster, id)) = self.cluster_of[vertex].zip(context.runtime.shown(vertex)) {
                members[cluster].push(id);
            }
        }
        members
    }
}

pub struct Marking {
    pub assignment: Assignment,
    too_small: Vec<Vec<Vertex>>,
    lone_fills: Vec<Vertex>,
}

fn does_work(node: &Node) -> bool {
    !matches!(node.op.name(), "Const" | "Identity" | "RefIdentity")
}

impl Marking {
    /// `clusters` have their members in list order.
    pub fn new(context: &Context, graph: &Graph, clusters: Vec<Vec<Vertex>>) -> Self {
        let runtime = &context.runtime;
        let mut too_small = Vec::new();
        let mut lone_fills = Vec::new();
        let mut kept = Vec::new();
        for members in clusters {
            let is_lone_fill = |&vertex: &Vertex| {
                runtime.is_op(graph, vertex, "Fill")
                    && runtime.out_edges(vertex).all(|edge| members.binary_search(&edge.to).is_err())
            };
            let (fills, rest): (Vec<_>, Vec<_>) = members.iter().copied().partition(is_lone_fill);
            if is_large_enough(context, graph, &members) {
                lone_fills.extend(fills);
                kept.push(rest);
            } else {
                too_small.push(members);
            }
        }
        // A lone Fill can leave behind nothing but copies of its constants.
        too_small.extend(
            kept.extract_if(.., |members| members.iter().all(|&vertex| runtime[vertex].kind != VertexKind::Node)),
        );
        kept.sort_by_key(|members| members[0]);

        let mut cluster_of = vec![None; runtime.vertex_bound()];
        for (number, members) in kept.iter().enumerate() {
            for &vertex in members {
                cluster_of[vertex] = Some(number);
            }
        }
        Self { assignment: Assignment { cluster_of, count: kept.len() }, too_small, lone_fills }
    }

    /// Returns the names of the clusters, by number.
    pub fn record(&self, context: &Context, recorder: &mut Recorder) -> Result<Vec<SmolStr>, Halt> {
        for vertices in &self.too_small {
            let members = context.nodes_of(vertices);
            if !members.is_empty() {
                recorder.rewrite(|patch| dissolve(patch, context, members))?;
            }
        }
        for id in context.nodes_of(&self.lone_fills) {
            recorder.rewrite(|patch| {
                patch.mark(Mark::Expel(id));
                let message = format!(
                    "`{}` leaves its cluster, because it is a Fill that no other member reads.",
                    patch.graph[id].name
                );
                Remark::missed(&codes::LONE_FILL, Subject::unclustered([id]), message)
            })?;
        }

        let mut names = Vec::new();
        for (number, members) in self.assignment.members(context).into_iter().enumerate() {
            let name = recorder.graph.free_name(None, &format_smolstr!("cluster_{number}"));
            recorder.rewrite(|patch| {
                // A function with these marks in it would be compiled even where the export only calls it.
                if context.settings.common.emit == Emit::Native {
                    let (value, flag) = (AttrBuf::text(&name), AttrBuf::flag(true));
                    for &id in &members {
                        patch.set_attr(id, XLA_CLUSTER, Some(value.clone()));
                        patch.set_attr(id, XLA_CLUSTERED, Some(flag.clone()));
                    }
                }
                let first = members.iter().copied().find(|&id| does_work(&patch.graph[id])).unwrap_or(members[0]);
                let message = format!(
                    "{name} has {}, from `{}` on.",
                    words::count(members.len(), "node"),
                    patch.graph[first].name
                );
                Remark::applied(&codes::MARKED, first, message)
            })?;
            names.push(name);
        }
        Ok(names)
    }
}

/// A branch or a loop of functions counts as large, whatever is in it.
fn is_large_enough(context: &Context, graph: &Graph, members: &[Vertex]) -> bool {
    let nodes =
        members.iter().filter_map(|&vertex| context.runtime.definition(vertex)).map(|id| &graph[id]).collect_vec();
    let is_functional = |node: &Node| matches!(node.op.name(), "If" | "StatelessIf" | "While" | "StatelessWhile");
    nodes.iter().filter(|node| does_work(node)).count() as i64 >= context.settings.min_cluster_size
        || nodes.iter().any(|node| is_functional(node) || context.is_forced(node))
}

fn dissolve(patch: &mut Patch, context: &Context, members: Vec<NodeId>) -> Remark {
    for &id in &members {
        patch.mark(Mark::Expel(id));
    }
    let working = members.iter().copied().filter(|&id| does_work(&patch.graph[id])).collect_vec();
    let Some(&first) = working.first() else {
        let name = &patch.graph[members[0]].name;
        let message = format!("The cluster of `{name}` is dissolved, because it has only Const and Identity nodes.");
        return Remark::missed(&core::codes::TRIVIAL, Subject::unclustered(members), message);
    };
    let message = format!(
        "The cluster of `{}` is dissolved, because it has {} other than Const and Identity, and min_cluster_size is {}.",
        patch.graph[first].name,
        words::count(working.len(), "node"),
        context.settings.min_cluster_size
    );
    Remark::missed(&core::codes::TRIVIAL, Subject::unclustered(members), message).with_hint(KEEP_SMALL)
}
