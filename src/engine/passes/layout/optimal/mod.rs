//! The strategy that moves the fewest bytes.
//!
//! It decides for all nodes at once which of them change their layout, where Grappler decides greedily, node by node.
//! It also merges the file's own transposes with the new ones.
//!
//! ```text
//! before:    x → Pad → Conv → Mean → y
//! Grappler:  x → Pad → T → Conv → Mean → y
//! here:      x → T → Pad → Conv → Mean → y      (x is smaller than its padded form)
//! ```
//!
//! Any choice is safe, because a node changes its order of axes only if its op has a rule for that and it is not fed,
//! fetched or kept, and because a transpose goes on every edge whose ends disagree. The choice only decides the cost.
//!
//! # The choice is a minimum cut
//!
//! There are three classes of nodes. *Bound* ones, such as convolutions, must take the new layout. *Fixed* ones, such
//! as `Reshape` or a feed, must keep the old one. *Free* ones, such as `Relu` or `Pad`, work in either. A tensor needs
//! a transpose if its producer and a consumer end up in different layouts, and that costs the tensor's bytes.
//!
//! Make a network with a vertex for each free node. Let one more vertex, the source, stand for all bound nodes, and
//! another, the sink, for all fixed ones. Join two vertices wherever a tensor joins their nodes, and give that arc the
//! tensor's bytes as its capacity. For the graph above, with made-up sizes:
//!
//! ```text
//! sink ──100── Pad ──120── source ──400── Mean ──0── sink
//! (x)                      (Conv)                    (y)
//! ```
//!
//! To give each free node a layout is to split the vertices into a source side and a sink side, and the transposes are
//! then exactly the arcs between the sides. So the cheapest choice is a minimum cut. Here it cuts the arcs of 100 and
//! of 0 (`Mean` drops height and width, so its result is the same in both layouts), and `Pad` and `Mean` go along.
//!
//! A maximum flow from the source to the sink finds that cut: the arcs that it fills are the bottleneck. The flow also
//! explains each transpose, since the path through a cut arc leads to one bound op and one fixed op that force it.
//!
//! # Where each step is
//!
//! 1. [`dataflow`] lists the bound and free ops, by way of [`rules`], and the tensors between them.
//! 2. [`choices`] finds the two orders of axes between which each free op chooses.
//! 3. [`network`] makes the arcs, such that many consumers of a tensor pay for one transpose.
//! 4. [`cut`] runs [`max_flow`] and reads off the sides. [`crossings`] and [`explain`] put the result into words.
//! 5. [`convert`] changes the nodes, one [`region`] at a time, and puts transposes on each region's border.
//! 6. [`place`] reduces the transposes on each tensor to one for each order that is read, by way of [`merge`].

mod choices;
mod convert;
mod convertible;
mod crossings;
mod cut;
mod dataflow;
mod explain;
mod insert;
mod literal;
mod max_flow;
mod merge;
mod network;
mod orphans;
mod place;
mod proven;
mod region;
mod rules;

use self::{crossings::Crossing, cut::Cut, dataflow::Dataflow, insert::Inserter};
use super::{context::Context, finish};
use crate::engine::trace::{Halt, PhaseInfo, Recorder};

pub static CUT: PhaseInfo = PhaseInfo {
    name: "cut",
    title: "Choose the cut",
    short_title: "Cut",
    purpose: "Convolutions, pools and batch norms take the layout, and ops without a rule keep theirs. A minimum cut \
              divides the rest, so that the fewest bytes cross.",
};
pub static CONVERT: PhaseInfo = PhaseInfo {
    name: "convert",
    title: "Convert the regions",
    short_title: "Convert",
    purpose: "Each region changes its layout as a whole. Its constants are permuted, and its border gets transposes.",
};
pub static PLACE: PhaseInfo = PhaseInfo {
    name: "place",
    title: "Place the transposes",
    short_title: "Place",
    purpose: "The transposes on one tensor, ours and the file's, become one for each order that is read, or vanish.",
};

pub(super) fn run(context: &Context, recorder: &mut Recorder) -> Result<(), Halt> {
    let unread_at_start = orphans::unread_nodes(context, &recorder.graph);
    let dataflow = Dataflow::new(context, recorder);
    let (cut, crossings) =
        recorder.phase_giving(&CUT, "no new transpose", |recorder| choose_cut(context, &dataflow, recorder))?;

    let mut inserter = Inserter::new(context, &dataflow.transposes);
    let regions = region::find_all(&dataflow, &cut);
    recorder.phase_giving(&CONVERT, "nothing to convert", |recorder| {
        for region in &regions {
            recorder.rewrite(|patch| convert::rewrite(patch, &dataflow, &mut inserter, region))?;
        }
        Ok(())
    })?;

    let has_merged = recorder
        .phase_giving(&PLACE, "none to merge", |recorder| place::run(&dataflow, &crossings, &mut inserter, recorder))?;

    recorder.phase_giving(&finish::TIDY, "not needed", |recorder| {
        if regions.is_empty() && !has_merged {
            return Ok(());
        }
        orphans::remove_all(context, &unread_at_start, recorder)?;
        finish::sort(recorder)?;
        finish::drop_recorded_shapes(recorder)
    })
}

/// The phase `cut`. It changes no node.
fn choose_cut(context: &Context, dataflow: &Dataflow, recorder: &mut Recorder) -> Result<(Cut, Vec<Crossing>), Halt> {
    let choices = choices::for_each_op(dataflow, &recorder.graph, context.new_layout);
    let cut = Cut::minimum(context, dataflow, &choices, recorder)?;
    let crossings = crossings::find_all(context, dataflow, &cut, recorder);
    explain::record_cut(context, dataflow, &cut, &crossings, recorder)?;
    Ok((cut, crossings))
}
