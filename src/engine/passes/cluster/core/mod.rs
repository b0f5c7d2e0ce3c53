//! What the clustering passes share. Nothing here knows a particular backend.
//!
//! A clustering pass takes four steps. It brings the policy for each, and finds the mechanism here:
//!
//! 1. It decides which nodes are *candidates*, from a [`BackendProfile`] or a table of its own. [`NodeRefusals`] keeps the reason for
//!    each of the others.
//! 2. It starts with one cluster for each candidate, and merges clusters along edges. A cluster will be one node, so no
//!    path may leave it and come back. [`Contraction`] tests that.
//! 3. It drops the clusters that are not worth a call, and reports its [`findings()`].
//! 4. It calls [`encapsulate()`] on each cluster: one node takes the place of the members, which become a function.

mod boundary;
mod candidates;
pub mod codes;
mod colocation;
mod constraints;
mod contraction;
mod controls;
mod encapsulate;
mod findings;
mod membership;
mod merges;
mod prepared;
mod profile;
mod profile_setting;
mod settings;

pub use self::{
    boundary::{Boundary, OutsideConstants},
    candidates::{NodeRefusals, check_works_in_function, profile_refusal},
    colocation::drop_colocation,
    constraints::AttrConstraints,
    contraction::Contraction,
    controls::{drop_constant_controls, drop_repeated_controls},
    encapsulate::{ClusterOp, Encapsulation, encapsulate},
    findings::{Trial, findings},
    membership::cluster_by_node,
    merges::{Merge, cut_remark, cycle_refusal, device_refusal, record_merges, spell_path},
    prepared::remark_if_unprepared,
    profile::{AttrValues, BackendProfile, BuiltInProfile, DtypeLists, ListsByAttr, Name, ProfileReader},
    profile_setting::ProfileSetting,
    settings::{ASSUME_SUPPORTED, CommonSettings, EXCLUDE, Emit},
};
