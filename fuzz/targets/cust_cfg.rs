#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| _ = firstlight_fuzz::cust_cfg(input));
