//! The rules that leave padding and dilation to a convolution.

mod convolution;
mod dilation;
mod pad;

use super::proposal::Rule;

pub static RULES: &[Rule] = &[dilation::rule, pad::rule];
