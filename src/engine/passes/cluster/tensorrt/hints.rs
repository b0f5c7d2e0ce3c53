//! The hints and fixes that several of the pass's refusals share.

use crate::engine::{
    passes::prepare::PREPARE_FIRST,
    trace::{Fix, Hint},
};

pub const USE_EXPLICIT_BATCH: Fix = Fix::Set { key: "tensorrt.use_implicit_batch", value: "false" };

pub const USE_DYNAMIC_ENGINES: Hint = Hint::with_fix(
    "Set tensorrt.is_dynamic_op=true, or give the feeds their shapes.",
    &Fix::Set { key: "tensorrt.is_dynamic_op", value: "true" },
);

pub const FREEZE_FIRST: Hint =
    Hint::with_fix("TF-TRT expects a frozen graph whose constants are folded.", &PREPARE_FIRST);
