//! Why a pass leaves something alone. The test that decides returns one of these, and it becomes the remark.

use std::borrow::Cow;

use crate::engine::trace::{Code, Evidence, Hint, Remark, Subject, Weight};

#[derive(Clone, Debug)]
pub struct Refusal {
    pub code: &'static Code,
    pub weight: Weight,
    /// Completes "…, because …".
    pub because: Cow<'static, str>,
    pub evidence: Vec<Evidence>,
    pub hint: Option<Hint>,
    /// Whether it would hold for a node of any other op too, so that supporting this op would gain nothing.
    pub is_for_any_op: bool,
}

impl Refusal {
    pub fn new(code: &'static Code, because: impl Into<Cow<'static, str>>) -> Self {
        let because = because.into();
        Self { code, weight: code.weight, because, evidence: Vec::new(), hint: None, is_for_any_op: false }
    }

    pub fn evidence(mut self, evidence: Evidence) -> Self {
        self.evidence.push(evidence);
        self
    }

    pub fn hint(self, hint: impl Into<Hint>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn for_any_op(self) -> Self {
        Self { is_for_any_op: true, ..self }
    }

    /// For a case that costs nothing, whatever its code.
    pub fn routine(self) -> Self {
        Self { weight: Weight::Routine, ..self }
    }

    /// `outcome` starts the sentence, as in "`conv` is left alone".
    pub fn remark(&self, subject: impl Into<Subject>, outcome: &str) -> Remark {
        let message = [outcome, ", because ", &self.because, "."].concat();
        let mut remark = Remark::missed(self.code, subject, message).with_optional_hint(self.hint);
        remark.weight = self.weight;
        for evidence in &self.evidence {
            remark = remark.with_evidence(evidence.clone());
        }
        remark
    }
}
