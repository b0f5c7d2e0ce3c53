//! The conditions that a profile can put on an op, by name. `docs/profiles.md` lists them.
//!
//! Each mirrors a test in one of TF-TRT's op converters. A profile combines them as its version of TF-TRT does.

mod arithmetic;
mod movement;
mod operands;
mod slices;
mod windows;

pub use self::operands::{MAX_RANK, Operand, Operands, Unmet};

pub type Condition = fn(&Operands) -> Result<(), Unmet>;

pub const CONDITIONS: &[(&str, Condition)] = &[
    ("axis-beside-batch", arithmetic::axis_beside_batch),
    ("some-tensor", arithmetic::some_tensor),
    ("full-rank", arithmetic::full_rank),
    ("broadcast", arithmetic::broadcast),
    ("broadcast-known-sizes", arithmetic::broadcast_known_sizes),
    ("bias", arithmetic::bias),
    ("bias-known-sizes", arithmetic::bias_known_sizes),
    ("add-n", arithmetic::add_n),
    ("scalar-weights", arithmetic::scalar_weights),
    ("matmul", arithmetic::matmul),
    ("reduction", arithmetic::reduction),
    ("batch-norm", arithmetic::batch_norm),
    ("suppression", arithmetic::suppression),
    ("suppression-any-classes", arithmetic::suppression_any_classes),
    ("quantization-range", arithmetic::quantization_range),
    ("select", arithmetic::select),
    ("einsum", arithmetic::einsum),
    ("window", windows::window),
    ("window-size", windows::window_size),
    ("filter", windows::filter),
    ("quantized-filter", windows::quantized_filter),
    ("channels-known", windows::channels_known),
    ("explicit-channels-known", windows::explicit_channels_known),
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
    ("all-sizes-known", movement::all_sizes_known),
    ("slice", slices::slice),
    ("forward-slice", slices::forward_slice),
    ("slice-any-sizes", slices::slice_any_sizes),
    ("slice-bounds", slices::slice_bounds),
    ("leading-sizes-known", slices::leading_sizes_known),
    ("pad", movement::pad),
    ("rank-4", movement::rank_4),
    ("gather", movement::gather),
    ("gather-rank", movement::gather_rank),
    ("one-batch-dim", movement::one_batch_dim),
    ("shape-vector", movement::shape_vector),
    ("two-sizes", movement::two_sizes),
    ("format-vector", movement::format_vector),
    ("tile", movement::tile),
];

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_every_condition() {
        let manual = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/profiles.md"));
        let unlisted =
            super::CONDITIONS.iter().map(|(name, _)| *name).filter(|name| !manual.contains(&format!("`{name}`")));
        assert_eq!(unlisted.collect::<Vec<_>>(), [""; 0]);
    }
}
