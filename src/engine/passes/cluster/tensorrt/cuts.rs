//! Why the two ends of a data edge are in different segments, though both are candidates.

use smol_str::SmolStr;

use super::{batch::Batch, codes, cycles::Cycle, hints};
use crate::engine::{
    ir::{Graph, NodeId},
    passes::{
        cluster::{
            core,
            core::{cycle_refusal, device_refusal, spell_path},
        },
        refusal::Refusal,
    },
    trace::{Evidence, Hint, Path},
};

pub enum CutReason {
    Batch {
        producer: Batch,
        consumer: Batch,
    },
    Device {
        producer: SmolStr,
        consumer: SmolStr,
    },
    Cycle(Cycle),
    /// The consumer's segment absorbed this path only after the last test of the edge.
    FormerCycle(Path<NodeId>),
}

impl CutReason {
    pub fn refusal(&self, graph: &Graph) -> Refusal {
        match self {
            Self::Batch { producer, consumer } => {
                let because =
                    format!("the first has {}, and the second {}", producer.spell(graph), consumer.spell(graph));
                let origins = [producer, consumer].into_iter().filter_map(|batch| batch.origin());
                let text = "Give the feeds their shapes, or set tensorrt.use_implicit_batch=false.";
                Refusal::new(&codes::BATCH, because)
                    .evidence(Evidence::related("batch from", origins))
                    .hint(Hint::with_fix(text, &hints::USE_EXPLICIT_BATCH))
            }
            Self::Device { producer, consumer } => device_refusal(producer, consumer),
            Self::Cycle(Cycle::Path(path)) => cycle_refusal(graph, path),
            &Self::Cycle(Cycle::Loop { other_input, next_iteration }) => {
                let because = format!(
                    "the first reaches `{}`, another input of the second, round the loop of `{}`",
                    graph[other_input].name, graph[next_iteration].name
                );
                Refusal::new(&codes::LOOP, because).evidence(Evidence::Pair([other_input, next_iteration]))
            }
            Self::FormerCycle(path) => {
                let because = format!(
                    "the path {} would have become a cycle when the first had its turn, and TF-TRT does not come back",
                    spell_path(graph, path)
                );
                Refusal::new(&core::codes::WOULD_CYCLE, because).evidence(Evidence::Path(path.clone()))
            }
        }
    }
}
