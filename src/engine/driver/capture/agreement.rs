//! Where the result of a pass of ours parts from TensorFlow's.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::{
    base::words,
    engine::{
        diff::{DiffOptions, Difference, Side},
        infer::{State, stored_clusters::marked_clusters},
        ir::{Graph, Model, Roles},
        passes::{pass::Pass, replay::real_codes},
        trace::{Cluster, Remark, Subject, Trace},
    },
};

const NAMES_SHOWN: usize = 3;

pub struct Parting {
    /// The nodes on which the two disagree. Empty if they agree.
    pub names: Vec<String>,
}

impl Parting {
    /// `trace` ends with our pass, which has made `ours` of `given`.
    pub fn find(pass: &Pass, given: &Model, trace: &Trace, ours: &State, theirs: &Model) -> Self {
        if !pass.makes_clusters() {
            return Self::of_graphs(given, ours, theirs);
        }
        // TensorFlow's dump is of the clusters as they are marked, which are the first that our pass reports.
        let phases = trace.passes.last().map_or(&[][..], |record| &trace.phases[record.phases.clone()]);
        let marked = phases.iter().find_map(|phase| phase.clusters.as_deref()).unwrap_or_default();
        Self::of_clusters(&ours.graph, marked, &theirs.graph)
    }

    fn of_graphs(given: &Model, ours: &State, theirs: &Model) -> Self {
        let ours = Side { model: given, state: ours.clone(), roles: Roles::default() };
        let theirs = Side::with_all_functions(theirs, Default::default());
        let Difference { added, removed, changed, .. } = Difference::between(&ours, &theirs, DiffOptions::default());
        let nodes = changed.into_iter().map(|changed| changed.node).chain(added).chain(removed);
        Self { names: nodes.map(|node| node.name).collect() }
    }

    /// The clusters' names do not count. Each of TensorFlow's stands for the one of ours that it overlaps most.
    fn of_clusters(graph: &Graph, ours: &[Cluster], theirs: &Graph) -> Self {
        let mut our_cluster = HashMap::<&str, usize>::default();
        for (number, cluster) in ours.iter().enumerate() {
            our_cluster.extend(cluster.members.iter().map(|&id| (graph[id].name.as_str(), number)));
        }
        let mut expected = HashMap::default();
        let mut taken = HashSet::default();
        for (_, members) in marked_clusters(theirs).into_iter().sorted_by_key(|(_, members)| Reverse(members.len())) {
            let overlaps = members.iter().filter_map(|&id| our_cluster.get(theirs[id].name.as_str()).copied()).counts();
            let free = overlaps.into_iter().filter(|(number, _)| !taken.contains(number));
            let counterpart = free.max_by_key(|&(number, count)| (count, Reverse(number))).map(|(number, _)| number);
            taken.extend(counterpart);
            // A cluster without a counterpart gets a number that none of ours has.
            expected.extend(members.into_iter().map(|id| (id, counterpart.unwrap_or(ours.len()))));
        }
        let parts = |id: &_| expected.get(id) != our_cluster.get(theirs[*id].name.as_str());
        Self { names: theirs.ids().filter(parts).map(|id| theirs[id].name.to_string()).collect() }
    }

    /// `settings` say what our pass has run for.
    pub fn remark(&self, pass: &Pass, settings: &str, graph: &Graph) -> Remark {
        if self.names.is_empty() {
            let message = format!(
                "TensorFlow's own {} pass gave the same result, node for node, so the steps before explain the real \
                 run. They are for {settings}.",
                pass.name
            );
            return Remark::applied(&real_codes::AGREES, Subject::Graph, message);
        }
        let message = format!(
            "TensorFlow's own {} pass gave another result than ours did for {settings}. They differ at {}: {}.",
            pass.name,
            words::count(self.names.len(), "node"),
            words::first_of(self.names.iter().map(|name| format!("`{name}`")), NAMES_SHOWN)
        );
        let nodes = self.names.iter().filter_map(|name| graph.present(name));
        Remark::missed(&real_codes::DISAGREES, Subject::group(nodes), message)
            .with_hint("The steps before are ours. The steps of this phase turn our result into TensorFlow's.")
    }
}
