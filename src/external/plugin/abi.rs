//! The types of `tensorflow/c/experimental/grappler/grappler.h`, version 0.0.1.

use std::ffi::{c_char, c_int, c_void};

use crate::engine::passes::plugin::TOGGLES;

/// `TF_Code`, by number.
pub const CODES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];
pub const OK: c_int = 0;
pub const INVALID_ARGUMENT: c_int = 3;
pub const NOT_FOUND: c_int = 5;
/// From `optimize_func`, this code means that nothing changed.
pub const ABORTED: c_int = 10;
pub const INTERNAL: c_int = 13;

/// `TF_Buffer`
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Buffer {
    pub data: *const c_void,
    pub length: usize,
    pub deallocator: Option<unsafe extern "C" fn(*mut c_void, usize)>,
}

#[allow(unsafe_code)]
impl Buffer {
    pub const EMPTY: Self = Self { data: std::ptr::null(), length: 0, deallocator: None };

    pub fn owning(bytes: Vec<u8>) -> Self {
        unsafe extern "C" fn free(data: *mut c_void, length: usize) {
            // SAFETY: this is only ever paired with the boxed slice below, and is called once.
            drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(data.cast::<u8>(), length)) });
        }
        let length = bytes.len();
        Self { data: Box::into_raw(bytes.into_boxed_slice()).cast(), length, deallocator: Some(free) }
    }

    /// # Safety
    /// `data` is null, or points to `length` bytes that stay as they are while the slice lives.
    pub unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: the caller's promise.
        if self.data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.data.cast(), self.length) } }
    }

    /// # Safety
    /// The deallocator goes with the data, and nobody uses the data afterwards.
    pub unsafe fn release(self) {
        if let Some(free) = self.deallocator {
            // SAFETY: the caller's promise.
            unsafe { free(self.data.cast_mut(), self.length) }
        }
    }
}

/// The state, the graph, the `TF_GrapplerItem`, the result, and the `TF_Status`.
pub type Optimize = unsafe extern "C" fn(*mut c_void, *const Buffer, *const c_void, *mut Buffer, *mut c_void);

/// `TP_Optimizer`
#[repr(C)]
pub struct Optimizer {
    pub struct_size: usize,
    pub ext: *mut c_void,
    pub create: Option<unsafe extern "C" fn() -> *mut c_void>,
    pub optimize: Option<Optimize>,
    pub destroy: Option<unsafe extern "C" fn(*mut c_void)>,
}

/// `TP_OptimizerRegistrationParams`
#[repr(C)]
pub struct Params {
    pub struct_size: usize,
    pub ext: *mut c_void,
    pub version: [i32; 3],
    pub device_type: *const c_char,
    pub configs: *mut Configs,
    pub optimizer: *mut Optimizer,
}

/// `TP_OptimizerConfigs`
#[repr(C)]
pub struct Configs {
    pub struct_size: usize,
    pub ext: *mut c_void,
    pub toggles: [c_int; TOGGLES.len()],
}

impl Configs {
    /// A `struct_size` ends at the last field, without padding.
    pub const SIZE: usize = std::mem::offset_of!(Self, toggles) + size_of::<[c_int; TOGGLES.len()]>();
    const SIZE_IN_2021: usize = Self::SIZE - size_of::<c_int>();

    /// For a struct of this size: each field's name, and the `TF_TriState` with which it switches its pass off.
    pub fn fields(struct_size: usize) -> impl Iterator<Item = (&'static str, c_int)> {
        const OFF: c_int = 1;
        const ON: c_int = 2;
        const ADDED_AFTER_2021: &str = "auto_mixed_precision_onednn_bfloat16";
        let is_from_2021 = struct_size == Self::SIZE_IN_2021;
        let toggles = TOGGLES.into_iter().filter(move |&toggle| !(is_from_2021 && toggle == ADDED_AFTER_2021));
        toggles.map(|toggle| (toggle, if toggle.starts_with("disable_") { ON } else { OFF }))
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use std::mem::offset_of;

    use super::*;

    #[test]
    fn the_structs_are_laid_out_as_in_c() {
        assert_eq!([size_of::<Buffer>(), size_of::<Optimizer>(), size_of::<Params>(), Configs::SIZE], [24, 40, 56, 92]);
        assert_eq!([offset_of!(Params, device_type), offset_of!(Optimizer, optimize)], [32, 24]);
        let offset =
            |size| Configs::fields(size).position(|(name, _)| name == "layout_optimizer").map(|field| 16 + 4 * field);
        assert_eq!([offset(92), offset(88), offset(120)], [Some(64), Some(60), Some(64)]);
    }
}
