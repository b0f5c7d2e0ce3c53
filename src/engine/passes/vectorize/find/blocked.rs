//! Why a Map stays as it is.

use crate::engine::{ir::NodeId, passes::refusal::Refusal};

pub struct Blocked {
    pub refusal: Refusal,
    pub cause: Option<NodeId>,
}

impl Blocked {
    pub fn by(cause: NodeId, refusal: Refusal) -> Self {
        Self { refusal, cause: Some(cause) }
    }
}

impl From<Refusal> for Blocked {
    fn from(refusal: Refusal) -> Self {
        Self { refusal, cause: None }
    }
}
