//! The passes that group nodes into clusters for a backend to compile. They differ in which nodes they accept, and
//! along which edges they merge. What they have in common is in [`core`], which knows no backend.

pub mod core;
pub mod ngraph;
pub mod tensorrt;
pub mod xla;
