//! A segment, and what its members must have in common.

use smol_str::SmolStr;

use super::{batch::Batch, cuts::CutReason};
use crate::engine::ir::{NodeId, shared_device};

#[derive(Clone, Debug)]
pub struct Segment {
    /// The last producer to absorb the rest. Segments are ordered by its name.
    pub root: NodeId,
    /// Each after its inputs.
    pub members: Vec<NodeId>,
    pub shared: BatchAndDevice,
}

/// An engine has one batch size and one device.
#[derive(Clone, Debug)]
pub struct BatchAndDevice {
    pub batch: Batch,
    pub device: SmolStr,
}

/// The tests that a merge must pass, beside the cycle test.
#[derive(Clone, Copy)]
pub struct MergeTests {
    pub compares_batches: bool,
    pub compares_devices: bool,
}

impl MergeTests {
    /// The batch and the device that two groups would have together. Where the two differ and are not compared, the
    /// producer's holds.
    pub fn combine(self, producer: &BatchAndDevice, consumer: &BatchAndDevice) -> Result<BatchAndDevice, CutReason> {
        let batch = match producer.batch.shared_with(consumer.batch) {
            Some(batch) => batch,
            None if !self.compares_batches => producer.batch,
            None => return Err(CutReason::Batch { producer: producer.batch, consumer: consumer.batch }),
        };
        let device = match shared_device(&producer.device, &consumer.device) {
            Some(device) => device,
            None if !self.compares_devices => producer.device.clone(),
            None => {
                return Err(CutReason::Device { producer: producer.device.clone(), consumer: consumer.device.clone() });
            }
        };
        Ok(BatchAndDevice { batch, device })
    }
}
