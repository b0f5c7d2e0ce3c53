//! The op table, and what follows from it without editing a graph: shapes, constant values, calls, deadness and cost.
//!
//! Unknown is an answer: inference never guesses a shape or a value.
//!
//! To follow shape inference, start in `inference.rs`. `propagation.rs` decides which node is visited next, and
//! `context.rs` applies that node's rule from `ops/table.rs`. The rules are in `shape_rules/`, and see the node through
//! a [`Site`].

pub mod calls;
mod conflict;
mod context;
pub mod cost;
pub mod datasets;
pub mod deadness;
mod fact;
pub mod fold_rule;
pub mod functions;
pub mod housekeeping;
mod incremental;
mod inference;
mod label;
mod layout;
mod layout_faults;
mod ops;
pub mod outputs;
mod propagation;
mod ranks;
pub mod shape_rules;
mod site;
pub mod stored_clusters;
mod tensor;
pub mod verify;
mod view;

pub use self::{
    conflict::ShapeConflict,
    context::Context,
    fact::{Fact, Facts},
    fold_rule::FoldRule,
    incremental::IncrementalShapes,
    inference::{Inference, add_recorded_shapes, infer, proven_facts, proven_facts_with_variables},
    label::label_layouts,
    layout::Layout,
    layout_faults::layout_faults,
    ops::{
        Agnostic, CpuKernel, Freedom, LayoutRule, LiftRule, Neutral, OpCategory, OpFacts, Precondition, RankSource,
        Sensitive, Weighted,
    },
    propagation::Inferred,
    site::{Callees, ShapeRule, Site, resolve_axis},
    tensor::{Shapes, Size, State, Tensor},
    view::View,
};
