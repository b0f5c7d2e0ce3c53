//! The hints that both strategies give.

use crate::engine::{
    passes::prepare::inline,
    trace::{Fix, Hint},
};

static INLINE_FIRST: Fix = Fix::RunFirst(&[&inline::PASS.info]);

/// For a transpose that stays at a function's argument or result.
pub const SEE_ACROSS_CALLS: Hint =
    Hint::with_fix("Run the inline pass first: it may then meet another transpose across the call.", &INLINE_FIRST);

/// For a reduction that cannot be converted because it drops axes.
pub const KEEP_DIMS: Hint = Hint::advice("Reduce with keep_dims, and squeeze afterwards.");
