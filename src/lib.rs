//! TensorFlow's graph optimizers, with a reason for each decision.
//!
//! [`optimize`] does what `passlens optimize` does. This library is also `libpasslens.so`, a Grappler plugin. With
//! `default-features = false` it has neither the window nor the command line.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let output = folder.path().join("optimized.pb");
//! let mut options: passlens::Options = "passes = ['layout']\ntarget = 'gpu:6.0'".parse()?;
//! options.set("layout.strategy", "optimal")?;
//!
//! let run = passlens::optimize("assets/examples/residual_block.pbtxt", &options)?;
//! for remark in run.remarks().filter(|remark| !remark.is_applied) {
//!     println!("{} [{}]: {}", remark.phase, remark.code, remark.message);
//! }
//! assert!(run.remarks().any(|remark| remark.code == "stays-at-preserved"));
//! run.export(output)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
#[cfg(feature = "gui")]
mod app;
mod base;
#[cfg(feature = "cli")]
mod cli;
mod engine;
mod external;
mod formats;
mod scene;

pub use self::api::{Error, Optimized, Options, Remark, optimize};

/// For this package's own binary, tests, benchmarks and fuzzers. It may change in any release.
#[doc(hidden)]
pub mod unstable {
    #[cfg(feature = "cli")]
    pub use crate::cli::{allocator, main};

    #[cfg(feature = "gui")]
    pub mod app {
        pub use crate::app::*;
    }
    pub mod base {
        pub use crate::base::*;
    }
    pub mod engine {
        pub use crate::engine::*;
    }
    pub mod formats {
        pub use crate::formats::*;
    }
    pub mod external {
        pub use crate::external::*;
    }
    pub mod scene {
        pub use crate::scene::*;
    }
}
