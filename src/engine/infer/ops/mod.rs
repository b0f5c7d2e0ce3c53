//! What passlens knows about each op. `table.rs` has one entry for an op, and [`OpFacts`] looks the entry up.
//!
//! The other files define what an entry can hold. `ShapeRule` and `FoldRule` are defined in the folder above, because
//! the shape rules use both.

mod category;
mod entry;
mod facts;
mod fallback;
mod layout_rule;
mod lift_rule;
mod simplify_rule;
mod table;

pub use self::{
    category::OpCategory,
    facts::OpFacts,
    layout_rule::{Agnostic, CpuKernel, Freedom, LayoutRule, Precondition, RankSource, Sensitive},
    lift_rule::LiftRule,
    simplify_rule::{Neutral, Weighted},
};
