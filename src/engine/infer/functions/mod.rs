//! The functions of a model's library: bringing them into a run's graph, and finding out which are in use.

mod graft;
mod proven;
mod shown;
mod usage;

pub(in crate::engine) use self::{
    graft::{graft_every, graft_reached},
    proven::proven_facts_in_every_call,
    shown::graft_for_display,
};
pub use self::{
    shown::Callers,
    usage::{Usage, nodes_below, nodes_from},
};
