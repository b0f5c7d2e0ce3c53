//! The op table, and what follows from it without editing a graph: shapes, constant values, calls, deadness and cost.
//!
//! Unknown is an answer: nothing here guesses.

pub mod calls;
pub mod cost;
pub mod datasets;
pub mod deadness;
pub mod functions;
mod incremental;
mod inference;
mod label;
mod layout;
mod ops;
mod ranks;
pub mod shape_rules;
mod site;
pub mod stored_clusters;
mod tensor;
pub mod verify;

pub use self::{
    incremental::IncrementalShapes,
    inference::{Context, Inference, Inferred, add_recorded_shapes, infer, proven_facts},
    label::label_layouts,
    layout::Layout,
    ops::{Agnostic, CpuKernel, Deciding, Freedom, LayoutRule, LiftRule, Need, OpFacts, Sensitive},
    site::{Callees, Fact, Facts, Rule, Site, View},
    tensor::{Shapes, Size, State, Tensor},
};
