//! What the report says of a pass that clusters.

use serde::Serialize;

use crate::engine::trace::{Coverage, Findings};

#[derive(Serialize)]
pub struct FindingsEntry<'a> {
    coverage: CoverageEntry,
    rejections: Vec<RejectionEntry<'a>>,
    blockers: Vec<BlockerEntry<'a>>,
    untried_ops: usize,
}

#[derive(Serialize)]
struct CoverageEntry {
    clusters: usize,
    nodes: usize,
    crossing_bytes: u64,
    crossing_bytes_exact: bool,
}

impl From<Coverage> for CoverageEntry {
    fn from(Coverage { clusters, nodes, crossing }: Coverage) -> Self {
        Self { clusters, nodes, crossing_bytes: crossing.bytes, crossing_bytes_exact: crossing.exact }
    }
}

#[derive(Serialize)]
struct RejectionEntry<'a> {
    op: &'a str,
    code: &'static str,
    reason: &'a str,
    count: usize,
}

#[derive(Serialize)]
struct BlockerEntry<'a> {
    op: &'a str,
    rejected: usize,
    if_supported: CoverageEntry,
}

impl<'a> From<&'a Findings> for FindingsEntry<'a> {
    fn from(findings: &'a Findings) -> Self {
        let rejections = findings.rejections.iter().map(|rejection| RejectionEntry {
            op: &rejection.op,
            code: rejection.code.id,
            reason: &rejection.because,
            count: rejection.nodes.len(),
        });
        let blockers = findings.blockers.iter().map(|blocker| BlockerEntry {
            op: &blocker.op,
            rejected: blocker.rejected,
            if_supported: blocker.coverage.into(),
        });
        Self {
            coverage: findings.coverage.into(),
            rejections: rejections.collect(),
            blockers: blockers.collect(),
            untried_ops: findings.untried,
        }
    }
}
