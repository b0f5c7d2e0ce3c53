//! The conditions that a profile can put on an op, by name. `docs/profiles.md` lists them.

mod arithmetic;
mod movement;
mod windows;

use super::operands::{Objection, Operands};

pub type Condition = fn(&Operands) -> Result<(), Objection>;

pub const CONDITIONS: &[(&str, Condition)] = &[
    ("axis-beside-batch", arithmetic::axis_beside_batch),
    ("some-tensor", arithmetic::some_tensor),
    ("full-rank", arithmetic::full_rank),
    ("broadcast", arithmetic::broadcast),
    ("broadcast-known-sizes", arithmetic::broadcast_known_sizes),
    ("bias", arithmetic::bias),
    ("add-n", arithmetic::add_n),
    ("scalar-weights", arithmetic::scalar_weights),
    ("matmul", arithmetic::matmul),
    ("reduction", arithmetic::reduction),
    ("batch-norm", arithmetic::batch_norm),
    ("suppression", arithmetic::suppression),
    ("window", windows::window),
    ("filter", windows::filter),
    ("channels-known", windows::channels_known),
    ("no-dilation", windows::no_dilation),
    ("last-two-known", windows::last_two_known),
    ("symmetric-padding", windows::symmetric_padding),
    ("no-side-input", windows::no_side_input),
    ("blocks", windows::blocks),
    ("reshape", movement::reshape),
    ("transpose", movement::transpose),
    ("expand", movement::expand),
    ("squeeze", movement::squeeze),
    ("squeeze-known", movement::squeeze_known),
    ("concat", movement::concat),
    ("pack", movement::pack),
    ("split", movement::split),
    ("sizes-known", movement::sizes_known),
    ("slice", movement::slice),
    ("forward-slice", movement::forward_slice),
    ("pad", movement::pad),
    ("rank-4", movement::rank_4),
    ("gather", movement::gather),
    ("tile", movement::tile),
];

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_every_condition() {
        let manual = include_str!("../../../../../docs/profiles.md");
        let unlisted =
            super::CONDITIONS.iter().map(|(name, _)| *name).filter(|name| !manual.contains(&format!("`{name}`")));
        assert_eq!(unlisted.collect::<Vec<_>>(), [""; 0]);
    }
}
