#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    firstlight_fuzz::platforms(input);
});
