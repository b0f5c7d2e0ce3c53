//! What passlens knows about each op. `table.rs` has one entry for an op, and the other files say what can stand in it.

mod facts;
mod layout_rule;
mod lift_rule;
mod table;

pub use self::{
    facts::OpFacts,
    layout_rule::{Agnostic, CpuKernel, Deciding, Freedom, LayoutRule, Need, Sensitive},
    lift_rule::LiftRule,
};
