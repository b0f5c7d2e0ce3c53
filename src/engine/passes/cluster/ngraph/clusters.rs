//! What becomes of a cluster once it has grown: it is numbered, and then dissolved or encapsulated.

use itertools::Itertools;
use smol_str::SmolStr;

use super::{attrs, codes, needed::NeededNodes, profile::Profile, settings::Settings};
use crate::{
    base::words,
    engine::{
        infer::stored_clusters::ngraph_cluster_name,
        ir::{AttrBuf, Graph, Input, NodeId},
        passes::{
            cluster::{
                core,
                core::{Boundary, ClusterOp, Encapsulation, OutsideConstants},
            },
            pass::Job,
        },
        trace::{Halt, Mark, Recorder, Remark, Subject},
    },
};

/// The bridge numbers the runs of its two passes. Capture is run 0, and all other phases belong to this run.
pub const SERIAL: i64 = 1;

pub struct Cluster {
    /// A dissolved cluster's number stays unused.
    pub number: usize,
    /// Each after its inputs.
    pub members: Vec<NodeId>,
    pub device: SmolStr,
}

impl Cluster {
    /// Whether too few members compute anything for a call to be worth its cost.
    pub fn is_trivial(&self, graph: &Graph, minimum_size: usize) -> bool {
        let computing = self.members.iter().filter(|&&id| !graph[id].is("Const") && !graph[id].is("Identity"));
        computing.count() < minimum_size
    }
}

pub fn write_numbers(clusters: &[Cluster], recorder: &mut Recorder) -> Result<(), Halt> {
    for Cluster { number, members, .. } in clusters {
        recorder.rewrite(|patch| {
            let value = AttrBuf::int(*number as i64);
            for &id in members {
                patch.set_attr(id, attrs::CLUSTER, Some(value.clone()));
            }
            let size = words::count(members.len(), "node");
            let first = &patch.graph[members[0]].name;
            Remark::applied(&codes::NUMBERED, members[0], format!("Cluster {number} has {size}, from `{first}` on."))
        })?;
    }
    Ok(())
}

pub fn dissolve_trivial(clusters: &mut Vec<Cluster>, minimum_size: usize, recorder: &mut Recorder) -> Result<(), Halt> {
    let trivial = clusters.extract_if(.., |cluster| cluster.is_trivial(&recorder.graph, minimum_size)).collect_vec();
    let because = format!("it has fewer than {} other than Const and Identity", words::count(minimum_size, "node"));
    for Cluster { number, members, .. } in trivial {
        recorder.rewrite(|patch| {
            for &id in &members {
                patch.mark(Mark::Expel(id));
                patch.set_attr(id, attrs::CLUSTER, None);
                patch.set_attr(id, attrs::MARKED, None);
            }
            let message = format!("Cluster {number} goes back to the host, because {because}.");
            Remark::missed(&core::codes::TRIVIAL, Subject::unclustered(members), message)
        })?;
    }
    Ok(())
}

pub fn encapsulate(
    job: Job,
    profile: &Profile,
    needed: &NeededNodes,
    cluster: &Cluster,
    recorder: &mut Recorder,
) -> Result<(), Halt> {
    let mut other_attrs = vec![
        ("ngraph_cluster", AttrBuf::int(cluster.number as i64)),
        (attrs::BACKEND, AttrBuf::text(&profile.backend)),
    ];
    if profile.writes_graph_id {
        other_attrs.push(("ngraph_graph_id", AttrBuf::int(SERIAL)));
    }
    let reader_order = |reader: Input| needed.position(reader.node);
    let encapsulation = Encapsulation {
        name: ngraph_cluster_name(cluster.number),
        function_suffix: "",
        argument_prefix: "ngraph_input_",
        result_prefix: "ngraph_output_",
        device: cluster.device.clone(),
        members: &cluster.members,
        boundary: Boundary::new(recorder, job.roles, &cluster.members, OutsideConstants::Passed, reader_order),
        emit: job.settings::<Settings>().common.emit,
        native_op: Some(ClusterOp {
            name: "NGraphEncapsulate",
            input_dtypes_attr: "Targuments",
            output_dtypes_attr: "Tresults",
            function_attr: None,
            other_attrs,
        }),
    };
    core::encapsulate(job, encapsulation, recorder)
}
