//! Device names, such as `/job:worker/device:GPU:0` and the older `/gpu:0`.

use std::fmt;

use smol_str::SmolStr;

/// What a name says. A part that it leaves out, or gives as `*`, is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Device {
    job: Option<SmolStr>,
    replica: Option<u32>,
    task: Option<u32>,
    pub kind: Option<SmolStr>,
    index: Option<u32>,
}

impl Device {
    /// `None` if TensorFlow could not read the name.
    pub fn parse(name: &str) -> Option<Self> {
        let word = |word: &str| match word {
            "*" => Some(None),
            _ => {
                let is_word = word.starts_with(|c: char| c.is_ascii_alphabetic())
                    && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                is_word.then(|| Some(SmolStr::new(word)))
            }
        };
        let number = |number: &str| if number == "*" { Some(None) } else { number.parse().ok().map(Some) };
        let mut device = Self::default();
        if matches!(name, "" | "/") {
            return Some(device);
        }
        for part in name.strip_prefix('/')?.split('/') {
            match part.split_once(':')? {
                ("job", job) => device.job = word(job)?,
                ("replica", replica) => device.replica = number(replica)?,
                ("task", task) => device.task = number(task)?,
                ("device", rest) => {
                    let (kind, index) = rest.split_once(':').unwrap_or((rest, "*"));
                    (device.kind, device.index) = (word(kind)?, number(index)?);
                }
                ("cpu" | "CPU", index) => (device.kind, device.index) = (Some("CPU".into()), number(index)?),
                ("gpu" | "GPU", index) => (device.kind, device.index) = (Some("GPU".into()), number(index)?),
                _ => return None,
            }
        }
        Some(device)
    }

    /// Everything that either says; `None` if they disagree.
    fn union(&self, other: &Self) -> Option<Self> {
        fn both<T: Clone + PartialEq>(a: &Option<T>, b: &Option<T>) -> Option<Option<T>> {
            (a.is_none() || b.is_none() || a == b).then(|| a.clone().or_else(|| b.clone()))
        }
        Some(Self {
            job: both(&self.job, &other.job)?,
            replica: both(&self.replica, &other.replica)?,
            task: both(&self.task, &other.task)?,
            kind: both(&self.kind, &other.kind)?,
            index: both(&self.index, &other.index)?,
        })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.job.iter().try_for_each(|job| write!(f, "/job:{job}"))?;
        self.replica.iter().try_for_each(|replica| write!(f, "/replica:{replica}"))?;
        self.task.iter().try_for_each(|task| write!(f, "/task:{task}"))?;
        match (&self.kind, self.index) {
            (None, None) => Ok(()),
            (kind, Some(index)) => write!(f, "/device:{}:{index}", kind.as_deref().unwrap_or("*")),
            (Some(kind), None) => write!(f, "/device:{kind}:*"),
        }
    }
}

/// A name for the device that both names allow; `None` if there is none.
pub fn shared_device(a: &SmolStr, b: &SmolStr) -> Option<SmolStr> {
    if a == b || a.is_empty() || b.is_empty() {
        return Some(if a.is_empty() { b } else { a }.clone());
    }
    let first = Device::parse(a)?;
    let union = first.union(&Device::parse(b)?)?;
    Some(if union == first { a.clone() } else { union.to_string().into() })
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
    Device::parse(device).and_then(|device| device.index.and(device.kind))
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
