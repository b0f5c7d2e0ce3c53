//! What `--target cpu` adds to the pass, so that a stock TensorFlow runs the result.
//!
//! A stock TensorFlow has no CPU kernel for most NCHW ops. So before the strategy runs, [`prepare()`] clears away what
//! would stop such an op from being converted, and afterwards [`check()`] fails if the fetches still need one.

mod check;
mod kernels;
mod prepare;

pub use self::{
    check::{caveat, check},
    kernels::needs_conversion,
    prepare::{MOVE_TO_CPU, prepare},
};
