//! The strategy that places transposes greedily, as Grappler's layout optimizer does.
//!
//! It converts one node at a time and surrounds the node with *converters*: an entry converter on each input goes into
//! the new layout, and an exit converter on each output edge goes back. So the graph is right after every step,
//! whatever the neighbours do. Where an exit then feeds an entry, the two cancel.
//!
//! ```text
//! before:        x → Conv → Relu → Conv → y
//! wrap:          x → T → Conv → T⁻¹ → Relu → T → Conv → T⁻¹ → y
//! push:          x → T → Conv → T⁻¹ → T → Relu → T⁻¹ → T → Conv → T⁻¹ → y
//! cancel-pairs:  x → T → Conv → Relu → Conv → T⁻¹ → y
//! ```
//!
//! Converting a node is safe if its op has a layout rule, its rank is known, and it is not fed, fetched or kept.
//! [`sensitive`] and [`agnostic`] test that and return a plan, which [`convert`] carries out.
//!
//! The result has Grappler's nodes, names and wiring, except where Grappler would fail or go wrong. There the result is
//! correct instead, and carries a warning.

mod agnostic;
mod cancel_pad;
mod cancel_pairs;
mod candidate;
mod convert;
mod converters;
mod insert;
mod optimizer;
mod plan;
mod push;
mod reach;
mod remaining;
mod sensitive;
mod shapes;
mod wrap;

use self::{optimizer::Optimizer, shapes::GrapplerShapes};
use super::{context::Context, finish, settings::Settings};
use crate::engine::trace::{Halt, PhaseInfo, Recorder};

pub static WRAP: PhaseInfo = PhaseInfo {
    name: "wrap",
    title: "Wrap sensitive ops",
    short_title: "Wrap",
    purpose: "Each op with a data_format adopts the new layout. A transpose on each of its edges keeps the graph \
              right.",
};
pub static PUSH: PhaseInfo = PhaseInfo {
    name: "push",
    title: "Push through the rest",
    short_title: "Push",
    purpose: "An op that works in any layout is wrapped too if a transpose is above it, so that the two can meet.",
};
pub static CANCEL_PAIRS: PhaseInfo = PhaseInfo {
    name: "cancel-pairs",
    title: "Cancel pairs",
    short_title: "Cancel",
    purpose: "Where an inserted transpose feeds its inverse, both go.",
};
pub static CANCEL_PAD: PhaseInfo = PhaseInfo {
    name: "cancel-pad",
    title: "Cancel around Pad",
    short_title: "Pad",
    purpose: "A transpose and its inverse with only a Pad between them go too, once the paddings are permuted.",
};

/// What a phase says if it has looked and made no rewrite.
const NO_MATCH: &str = "no match";
/// What a phase says if it was skipped.
const NOT_NEEDED: &str = "not needed";

pub(super) fn run(context: &Context, recorder: &mut Recorder) -> Result<(), Halt> {
    let (shapes, shape_warning) = GrapplerShapes::infer(context, recorder);
    let mut optimizer = Optimizer::new(context, &shapes, &recorder.graph);
    recorder.phase(&WRAP, |recorder| {
        if let Some(warning) = shape_warning {
            recorder.remark(warning);
        }
        wrap::run(&mut optimizer, recorder)
    })?;

    // Grappler goes on only if it has inserted a node, or if its level is aggressive.
    let goes_on = !optimizer.converters.is_empty() || context.job.settings::<Settings>().aggressive;
    if goes_on {
        recorder.phase_giving(&PUSH, NO_MATCH, |recorder| push::run(&mut optimizer, recorder))?;
        recorder.phase_giving(&CANCEL_PAIRS, NO_MATCH, |recorder| cancel_pairs::run(&optimizer, recorder))?;
        recorder.phase_giving(&CANCEL_PAD, NO_MATCH, |recorder| cancel_pad::run(context, recorder))?;
    } else {
        for skipped in [&PUSH, &CANCEL_PAIRS, &CANCEL_PAD] {
            recorder.phase_giving(skipped, NOT_NEEDED, |_| Ok(()))?;
        }
    }

    recorder.phase_giving(&finish::TIDY, NOT_NEEDED, |recorder| {
        if goes_on {
            finish::sort(recorder)?;
        }
        // Grappler drops the shapes from any graph. But an export for no target in particular stays as it is.
        if goes_on || !context.job.devices.follows_file() {
            finish::drop_recorded_shapes(recorder)?;
        }
        remaining::explain_transposes(optimizer, recorder);
        Ok(())
    })
}
