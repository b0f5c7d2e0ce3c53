//! What the clustering passes share. They differ in which nodes they take, and along which edges they merge.

mod boundary;
mod contraction;
mod controls;
mod encapsulate;
mod findings;
mod prepared;
mod profile;
mod settings;
mod support;

pub use self::{
    boundary::{cut_remark, cycle_refusal, device_refusal, record_merge, spell_path},
    contraction::Contraction,
    controls::{drop_constant_controls, drop_repeated_controls},
    encapsulate::{Capsule, Native, Ports, drop_colocation, encapsulate},
    findings::{Verdicts, assess},
    prepared::remark_if_unprepared,
    profile::{Form, Profile, Reader},
    settings::{ASSUME_SUPPORTED, Backend, EXCLUDE, Emit},
    support::{by_profile, can_enclose},
};

/// The remark codes that both passes use. `docs/clusters.md` explains each.
pub mod codes {
    crate::engine::trace::codes! {
        MERGED "merged" Routine "Clusters merged",
        UNCOLOCATED "colocation-dropped" Routine "Colocation dropped",
        CONTROLS_DROPPED "controls-dropped" Routine "Control inputs dropped",
        ENCAPSULATED "encapsulated" Routine "Encapsulated",

        UNPREPARED "not-prepared" Costly "Graph not frozen and folded",
        PRESERVED "preserved" Routine "Fed, fetched or kept",
        EXCLUDED "excluded" Routine "Excluded",
        NOT_SUPPORTED "not-supported" Costly "Op not supported",
        FAILED_CONFIRMATION "failed-confirmation" Costly "Form not supported",
        FAILED_TYPE "failed-type-constraint" Costly "Dtype not supported",
        DEADNESS "deadness" Costly "Cut between branches",
        DEVICE "device" Costly "Cut between devices",
        WOULD_CYCLE "would-cycle" Costly "Cut to avoid a cycle",
        TRIVIAL "trivial" Routine "Cluster too small",
    }
}
