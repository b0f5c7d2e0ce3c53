//! Device names, such as `/job:worker/device:GPU:0` and the older `/gpu:0`.

/// The type of the device, if the name gives both a type and an index.
pub fn placed_type(device: &str) -> Option<&str> {
    device.strip_prefix('/')?.split('/').rev().find_map(|part| {
        let (kind, index) = part.rsplit_once(':')?;
        index.parse::<u32>().ok()?;
        let short_form = ["cpu", "CPU", "gpu", "GPU"].contains(&kind).then_some(kind);
        kind.strip_prefix("device:").or(short_form).filter(|&kind| kind != "*")
    })
}

#[cfg(test)]
mod tests {
    use super::placed_type;

    #[test]
    fn a_placed_device_has_a_type_and_an_index() {
        let placed = ["/gpu:0", "/job:a/replica:0/task:1/device:CPU:0", "/device:XLA_GPU:3"];
        assert_eq!(placed.map(placed_type), [Some("gpu"), Some("CPU"), Some("XLA_GPU")]);
        assert_eq!(["", "/device:GPU:*", "/device:GPU", "/job:a/task:0"].map(placed_type), [None; 4]);
    }
}
