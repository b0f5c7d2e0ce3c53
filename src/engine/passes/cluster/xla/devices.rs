//! The device that each node is on, and which devices can share a cluster.

use foldhash::HashMap;
use smol_str::SmolStr;

use super::facts::Platform;
use crate::engine::ir::{Device, Devices, Target, cpu_beside};

/// An index into a [`DeviceTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceId(usize);

struct Placed {
    /// With every part filled in, so that two spellings of one device are equal.
    full_name: String,
    /// As the file first spells it.
    spelled: SmolStr,
    platform: Option<Platform>,
}

pub struct DeviceTable {
    devices: Vec<Placed>,
    by_spelling: HashMap<SmolStr, DeviceId>,
    by_full_name: HashMap<String, DeviceId>,
    target: Target,
    moves_to_cpu: bool,
}

impl DeviceTable {
    /// Where the feeds arrive and the fetches leave.
    pub const FIRST_CPU: DeviceId = DeviceId(0);

    pub fn new(devices: Devices) -> Self {
        let mut table = Self {
            devices: Vec::new(),
            by_spelling: HashMap::default(),
            by_full_name: HashMap::default(),
            target: devices.target().clone(),
            moves_to_cpu: devices.moves_to_cpu(),
        };
        table.place(&"/device:CPU:0".into());
        table
    }

    /// The device of a node that asks for `spelled`. A part that the name leaves out is that of the target.
    pub fn place(&mut self, spelled: &SmolStr) -> DeviceId {
        if let Some(&id) = self.by_spelling.get(spelled) {
            return id;
        }
        let name = match cpu_beside(spelled) {
            Some(cpu) if self.moves_to_cpu => cpu,
            _ => spelled.clone(),
        };
        let device = Device::parse(&name).unwrap_or_default().completed(self.target.device_type());
        let platform = match device.kind.as_deref() {
            Some("CPU") => Some(Platform::Cpu),
            Some("GPU") => Some(Platform::Gpu),
            _ => None,
        };
        let id = *self.by_full_name.entry(device.to_string()).or_insert_with_key(|full_name| {
            self.devices.push(Placed { full_name: full_name.clone(), spelled: name, platform });
            DeviceId(self.devices.len() - 1)
        });
        self.by_spelling.insert(spelled.clone(), id);
        id
    }

    /// `None` for a device that XLA does not cluster on.
    pub fn platform(&self, id: DeviceId) -> Option<Platform> {
        self.devices[id.0].platform
    }

    pub fn full_name(&self, id: DeviceId) -> &str {
        &self.devices[id.0].full_name
    }

    /// For a message: the full name without the parts that go without saying.
    pub fn short_name(&self, id: DeviceId) -> &str {
        self.full_name(id).trim_start_matches(Device::LOCAL_TASK)
    }

    /// For a new node on that device.
    pub fn spelled(&self, id: DeviceId) -> &SmolStr {
        &self.devices[id.0].spelled
    }

    pub fn gpu_count(&self) -> usize {
        self.devices.iter().filter(|device| device.platform == Some(Platform::Gpu)).count()
    }
}

/// The devices of a cluster's members. A cluster with members on both kinds runs on the GPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeviceSet {
    cpu: Option<DeviceId>,
    gpu: Option<DeviceId>,
    /// Whether a member on the CPU works on a resource, which a cluster on the GPU could not reach.
    is_tied_to_cpu: bool,
}

impl DeviceSet {
    pub fn of_member(device: DeviceId, platform: Platform, uses_resource: bool) -> Self {
        match platform {
            Platform::Cpu => Self { cpu: Some(device), gpu: None, is_tied_to_cpu: uses_resource },
            Platform::Gpu => Self { gpu: Some(device), ..Self::default() },
        }
    }

    /// The error is two devices that cannot share a cluster, this set's first.
    pub fn union(self, other: Self) -> Result<Self, [DeviceId; 2]> {
        let clashes = [
            (self.cpu, other.cpu, true),
            (self.gpu, other.gpu, true),
            (self.cpu, other.gpu, self.is_tied_to_cpu),
            (self.gpu, other.cpu, other.is_tied_to_cpu),
        ];
        for clash in clashes {
            if let (Some(own), Some(others), true) = clash
                && own != others
            {
                return Err([own, others]);
            }
        }
        Ok(Self {
            cpu: self.cpu.or(other.cpu),
            gpu: self.gpu.or(other.gpu),
            is_tied_to_cpu: self.is_tied_to_cpu || other.is_tied_to_cpu,
        })
    }
}
