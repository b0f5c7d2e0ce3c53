//! Device names, such as `/job:worker/device:GPU:0` and the older `/gpu:0`.

use std::fmt;

use smol_str::SmolStr;

use crate::base::typed::is_identifier;

/// The parts of a device name. A part that the name leaves out, or gives as `*`, is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Device {
    job: Option<SmolStr>,
    replica: Option<u32>,
    task: Option<u32>,
    /// The device type, such as `GPU`.
    pub kind: Option<SmolStr>,
    index: Option<u32>,
}

/// TensorFlow could not read a device name.
struct Malformed;

/// Two device names give different values for one part.
struct Conflict;

impl Device {
    /// What the name of a [completed](Self::completed) device starts with, unless it is on another machine.
    pub const LOCAL_TASK: &str = "/job:localhost/replica:0/task:0";

    /// `None` if TensorFlow could not read the name.
    pub fn parse(name: &str) -> Option<Self> {
        let mut device = Self::default();
        if matches!(name, "" | "/") {
            return Some(device);
        }
        for part in name.strip_prefix('/')?.split('/') {
            let (key, value) = part.split_once(':')?;
            device.set_part(key, value).ok()?;
        }
        Some(device)
    }

    /// With each missing part as a single machine fills it in. `kind` is the type of device that is preferred.
    pub fn completed(self, kind: &str) -> Self {
        Self {
            job: self.job.or(Some("localhost".into())),
            replica: self.replica.or(Some(0)),
            task: self.task.or(Some(0)),
            kind: Some(self.kind.as_deref().unwrap_or(kind).to_ascii_uppercase().into()),
            index: self.index.or(Some(0)),
        }
    }

    fn set_part(&mut self, key: &str, value: &str) -> Result<(), Malformed> {
        match key {
            "job" => self.job = parse_word(value)?,
            "replica" => self.replica = parse_number(value)?,
            "task" => self.task = parse_number(value)?,
            "device" => {
                let (kind, index) = value.split_once(':').unwrap_or((value, "*"));
                self.kind = parse_word(kind)?;
                self.index = parse_number(index)?;
            }
            "cpu" | "CPU" => {
                self.kind = Some("CPU".into());
                self.index = parse_number(value)?;
            }
            "gpu" | "GPU" => {
                self.kind = Some("GPU".into());
                self.index = parse_number(value)?;
            }
            _ => return Err(Malformed),
        }
        Ok(())
    }

    /// Every part that either name gives.
    fn merge(&self, other: &Self) -> Result<Self, Conflict> {
        Ok(Self {
            job: merge_part(&self.job, &other.job)?,
            replica: merge_part(&self.replica, &other.replica)?,
            task: merge_part(&self.task, &other.task)?,
            kind: merge_part(&self.kind, &other.kind)?,
            index: merge_part(&self.index, &other.index)?,
        })
    }
}

fn parse_word(word: &str) -> Result<Option<SmolStr>, Malformed> {
    match word {
        "*" => Ok(None),
        _ if is_identifier(word) => Ok(Some(word.into())),
        _ => Err(Malformed),
    }
}

fn parse_number(number: &str) -> Result<Option<u32>, Malformed> {
    match number {
        "*" => Ok(None),
        _ => number.parse().map(Some).map_err(|_| Malformed),
    }
}

fn merge_part<T: Clone + PartialEq>(first: &Option<T>, second: &Option<T>) -> Result<Option<T>, Conflict> {
    match (first, second) {
        (Some(first), Some(second)) if first != second => Err(Conflict),
        (Some(_), _) => Ok(first.clone()),
        (None, _) => Ok(second.clone()),
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(job) = &self.job {
            write!(f, "/job:{job}")?;
        }
        if let Some(replica) = self.replica {
            write!(f, "/replica:{replica}")?;
        }
        if let Some(task) = self.task {
            write!(f, "/task:{task}")?;
        }
        match (&self.kind, self.index) {
            (None, None) => Ok(()),
            (kind, Some(index)) => write!(f, "/device:{}:{index}", kind.as_deref().unwrap_or("*")),
            (Some(kind), None) => write!(f, "/device:{kind}:*"),
        }
    }
}

/// A name for the device that both names allow; `None` if there is none.
pub fn shared_device(first: &SmolStr, second: &SmolStr) -> Option<SmolStr> {
    if first.is_empty() {
        return Some(second.clone());
    }
    if second.is_empty() || first == second {
        return Some(first.clone());
    }
    let first_device = Device::parse(first)?;
    let merged = first_device.merge(&Device::parse(second)?).ok()?;
    Some(if merged == first_device { first.clone() } else { merged.to_string().into() })
}

/// The CPU of the same task, if the name is that of a GPU.
pub fn cpu_beside(gpu: &str) -> Option<SmolStr> {
    let device = Device::parse(gpu)?;
    if !device.kind.as_ref()?.to_ascii_uppercase().contains("GPU") {
        return None;
    }
    Some(Device { kind: Some("CPU".into()), index: Some(0), ..device }.to_string().into())
}

/// The type of the device, if the name gives both a type and an index.
pub fn placed_type(device: &str) -> Option<SmolStr> {
    match Device::parse(device)? {
        Device { kind, index: Some(_), .. } => kind,
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_placed_device_has_a_type_and_an_index() {
        let placed = ["/gpu:0", "/job:a/replica:0/task:1/device:CPU:0", "/device:XLA_GPU:3"];
        assert_eq!(placed.map(|name| placed_type(name).unwrap()), ["GPU", "CPU", "XLA_GPU"]);
        let others = ["", "/device:GPU:*", "/device:GPU", "/job:a/task:0", "gpu:0", "/tpu:0"];
        assert!(others.into_iter().all(|name| placed_type(name).is_none()));
    }

    #[test]
    fn names_agree_wherever_both_speak() {
        let shared = |a: &str, b: &str| shared_device(&a.into(), &b.into());
        assert_eq!(shared("/gpu:0", "/device:GPU:*").unwrap(), "/gpu:0");
        assert_eq!(shared("/job:a/task:1", "/gpu:0").unwrap(), "/job:a/task:1/device:GPU:0");
        assert_eq!([shared("/gpu:0", "/gpu:1"), shared("/job:a", "/job:b"), shared("?", "/gpu:0")], [None, None, None]);
    }
}
