//! How Linux caches the program's own file. This module is the binary's, as only a program has the symbols below.

#![allow(unsafe_code, reason = "std has no `madvise`")]

// The linker defines both.
unsafe extern "C" {
    #[link_name = "__executable_start"]
    static PROGRAM_START: u8;
    #[link_name = "etext"]
    static CODE_END: u8;
}

/// A short run uses code from all over the file. Linux caches that in single pages unless it is told otherwise, and each
/// later run then maps and unmaps thousands of them one by one (docs/performance.md).
pub fn cache_in_large_pieces() {
    let start = &raw const PROGRAM_START;
    let length = (&raw const CODE_END).addr() - start.addr();
    // SAFETY: this advice changes no content and no permission. A kernel that cannot follow it only returns an error.
    unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_HUGEPAGE) };
}
