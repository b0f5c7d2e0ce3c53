//! The cost model for transposes: the bytes that they copy in one run. The cost is not a measured time.

mod activity;
mod cleanup;
mod estimate;
mod transposes;

pub use self::{
    activity::Activity,
    cleanup::surviving_transposes,
    estimate::{ASSUMED_BATCH, ASSUMED_SIZE, AssumedShapes, DISCLAIMER, Estimate, assumption},
    transposes::{order_in_memory, permutation_of, permutation_source, transposes},
};
