//! The record of a run. Stepping, diffs, node history and reports all come from it.
//!
//! A pass writes a [`Trace`] through a [`Recorder`]. Each rewrite is a list of reversible [`Edit`]s, made with a
//! [`Patch`], and a [`Remark`] that says why. A [`Cursor`] applies or undoes the edits to show the graph at any
//! [`Step`].

mod cluster;
mod clustering;
mod code;
mod colocation;
mod counts;
mod cursor;
mod edit;
mod findings;
mod halt;
mod history;
mod info;
mod membership;
mod named_step;
mod origin;
mod patch;
mod path;
mod queries;
mod questions;
mod record;
mod recorder;
mod regions;
mod remark;
mod repeat;
mod steps;
mod tally;

pub use self::{
    cluster::Cluster,
    clustering::{ClusterState, Clustering},
    code::{Code, Weight, codes},
    counts::Counts,
    cursor::Cursor,
    edit::{Change, Edit, Swap},
    findings::{Blocker, Coverage, Findings, Rejection},
    halt::Halt,
    history::{Event, NodePart, describe, events, history, mentions, successors},
    info::{Domain, PassInfo, PhaseInfo, Stage},
    membership::{Mark, Membership},
    named_step::{NamedStep, StepError, StepKind},
    origin::Origin,
    patch::Patch,
    path::{Path, Stop},
    questions::Question,
    record::{PassRecord, Phase, Rewrite, Step, Trace},
    recorder::Recorder,
    regions::{Regions, Wall},
    remark::{Edge, Evidence, Fix, Hint, Outcome, Remark, Subject},
    tally::Tally,
};
