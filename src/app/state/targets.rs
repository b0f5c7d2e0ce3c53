//! The targets that the window offers.

use crate::engine::ir::Target;

/// Each target, with what the layout pass does for it.
pub fn offered() -> [(Target, &'static str); 4] {
    [
        (Target::Cpu, "converts NCHW to NHWC"),
        (Target::Gpus(vec![6.0]), "Pascal: NCHW for every dtype"),
        (Target::Gpus(vec![7.0]), "Volta: NCHW, but NHWC for float16"),
        (Target::Gpus(vec![8.0]), "Ampere: NHWC for float32 too"),
    ]
}
