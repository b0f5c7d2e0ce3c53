//! Finds an attribute in the bytes of a `NodeDef`, without reading more of them than it must.

use super::{Attr, fields::node_def};
use crate::engine::ir::{wire, wire::Value};

/// What one pass over a `NodeDef` has learnt of its attributes. Each key stands for one bit, which other keys may share.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct StoredAttrs {
    /// Where the first attribute starts, so that a look-up need not pass thousands of inputs.
    start: u32,
    /// Most look-ups are for an attribute that the node lacks, and end here.
    keys: u32,
    /// Of two entries with one key the last counts. A look-up can stop at the first, unless its key is among these.
    repeated_keys: u32,
}

#[inline]
fn bit_of(key: &[u8]) -> u32 {
    let (Some(&first), Some(&last)) = (key.first(), key.last()) else { return 1 };
    let mixed = key.len() + 3 * usize::from(first) + 5 * usize::from(last);
    1 << (mixed % u32::BITS as usize)
}

impl StoredAttrs {
    /// Takes each field of the `NodeDef`, in order.
    #[inline]
    pub fn note(&mut self, field: &wire::Field) {
        if field.number == node_def::ATTR
            && let Value::Bytes(entry) = field.value
        {
            let bit = bit_of(wire::map_entry(entry).0);
            self.repeated_keys |= self.keys & bit;
            self.keys |= bit;
        } else if self.keys == 0 {
            self.start += field.raw.len() as u32;
        }
    }

    /// The fields of `source` from its first attribute on.
    pub fn fields(self, source: &[u8]) -> &[u8] {
        &source[self.start as usize..]
    }

    #[inline]
    pub fn find<'a>(self, source: &'a [u8], key: &str) -> Option<Attr<'a>> {
        let bit = bit_of(key.as_bytes());
        if self.keys & bit == 0 {
            return None;
        }
        let look_up = if self.repeated_keys & bit == 0 { wire::first_map_value } else { wire::map_value };
        look_up(self.fields(source), node_def::ATTR, key.as_bytes()).map(Attr)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_look_up_gives_the_last_entry_of_its_key_whatever_the_other_keys() {
        let keys: Vec<_> = (0..100).map(|number| "k".repeat(number % 7) + &number.to_string()).collect();
        for seed in 0..300 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut source = Vec::new();
            for value in 0..random.u8(..30) {
                if random.u8(..5) == 0 {
                    wire::put_bytes(&mut source, node_def::INPUT, b"x");
                }
                wire::put_map_entry(&mut source, node_def::ATTR, keys[random.usize(..40)].as_bytes(), &[value]);
            }
            let mut attrs = StoredAttrs::default();
            for field in wire::fields(&source) {
                attrs.note(&field);
            }
            for key in &keys {
                let last = wire::map_value(&source, node_def::ATTR, key.as_bytes()).map(Attr);
                assert_eq!(attrs.find(&source, key), last, "seed {seed}, {key}");
            }
        }
    }
}
