//! Why a pass leaves something alone.

use std::borrow::Cow;

use crate::engine::{
    ir::NodeId,
    trace::{Code, Remark},
};

#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: &'static Code,
    /// Completes "…, because …".
    pub because: Cow<'static, str>,
    pub hint: Option<&'static str>,
    /// Whether it would hold for a node of any other op too, so that supporting this op would gain nothing.
    pub is_for_any_op: bool,
}

impl Refusal {
    pub fn new(code: &'static Code, because: impl Into<Cow<'static, str>>) -> Self {
        Self { code, because: because.into(), hint: None, is_for_any_op: false }
    }

    pub fn for_any_op(self) -> Self {
        Self { is_for_any_op: true, ..self }
    }

    pub fn hint(self, hint: &'static str) -> Self {
        Self { hint: Some(hint), ..self }
    }

    /// `outcome` starts the sentence, as in "`conv` is left alone".
    pub fn remark(&self, nodes: impl IntoIterator<Item = NodeId>, outcome: &str) -> Remark {
        Remark::missed(self.code, nodes, [outcome, ", because ", &self.because, "."].concat()).with_hint(self.hint)
    }
}
