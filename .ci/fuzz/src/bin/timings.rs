#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    passlens_fuzz::timings(bytes);
});
