//! What every clustering pass needs: groups that merge without closing a cycle, and a group made into one node.

mod contraction;
mod encapsulate;

pub use self::{
    contraction::Contraction,
    encapsulate::{Capsule, Emit, drop_colocation, encapsulate},
};
