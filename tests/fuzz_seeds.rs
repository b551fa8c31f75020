//! The fuzz targets on their seeds. An input that once crashed is a seed too, named `finding-*`.

#[allow(dead_code, reason = "the images are made by fuzz/run")]
#[path = "../fuzz/parsers.rs"]
mod parsers;

use std::fs;

fn replay(target: &str, parse: fn(&[u8]) -> bool) {
    let seeds = fs::read_dir(format!("{}/fuzz/seeds/{target}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let accepted = seeds.filter(|seed| parse(&fs::read(seed.as_ref().unwrap().path()).unwrap())).count();
    assert!(accepted > 0, "no seed of {target} gets past its parser");
}

#[test]
fn no_seed_panics_and_each_target_accepts_one() {
    replay("boot", parsers::boot);
    replay("cust_cfg", parsers::cust_cfg);
    replay("keys", parsers::keys);
    replay("network", parsers::network);
    replay("user_data", parsers::user_data);
}
