//! The tests that every layout-agnostic op takes before its own rule.

use crate::engine::{
    infer::Agnostic,
    passes::{
        layout::{
            codes,
            grappler::{
                candidate::{Candidate, RankProblem},
                plan::Decision,
                reach::Reach,
            },
        },
        refusal::Refusal,
    },
};

/// An empty plan, if the node is eligible and an exit converter of its rank reaches it.
pub fn start_plan(candidate: Candidate, rule: Agnostic, reach: &Reach) -> Decision {
    candidate.check_well_formed()?;
    let rank = rank(candidate, rule, reach)?;
    if !reach.is_after_exit(candidate.id, rank) {
        return Err(no_transpose_above());
    }
    candidate.start_plan(rank)
}

fn rank(candidate: Candidate, rule: Agnostic, reach: &Reach) -> Result<usize, Refusal> {
    let reached_at = reach.lowest_rank(candidate.id);
    if rule == Agnostic::IdentityN {
        // Its inputs may differ in rank, so no one tensor decides.
        return reached_at.ok_or_else(no_transpose_above);
    }
    match candidate.deciding_rank(rule.deciding(), rule.ranks()) {
        Ok(rank) => Ok(rank),
        Err(problem @ RankProblem::NotAnImage { .. }) => Err(candidate.rank_refusal(rule.deciding(), problem)),
        // With no transpose near, knowing the rank or having a rule for it would change nothing.
        Err(_) if reached_at.is_none() => Err(no_transpose_above()),
        Err(problem) => Err(candidate.rank_refusal(rule.deciding(), problem)),
    }
}

pub fn no_transpose_above() -> Refusal {
    Refusal::new(
        &codes::NO_TRANSPOSE_ABOVE,
        "no inserted transpose reaches it from above, and Grappler only pushes them down",
    )
}
