//! The fuzz targets on their seeds. An input that once crashed is a seed too, named `finding-*`.

#[path = "../fuzz/parsers.rs"]
mod parsers;
mod support;

use std::path::Path;
use std::{env, fs};

use support::clouds::{self, drives};
use support::fabric::{Cloud, ovf::Ovf};
use support::scratch::KEY_A;

fn replay(target: &str, parse: fn(&[u8]) -> bool) {
    let seeds = fs::read_dir(format!("{}/fuzz/seeds/{target}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let accepted = seeds.filter(|seed| parse(&fs::read(seed.as_ref().unwrap().path()).unwrap())).count();
    assert!(accepted > 0, "no seed of {target} gets past its parser");
}

#[test]
fn no_seed_panics_and_each_target_accepts_one() {
    replay("boot", parsers::boot);
    replay("cust_cfg", parsers::cust_cfg);
    replay("images", parsers::images);
    replay("keys", parsers::keys);
    replay("network", parsers::network);
    replay("platforms", parsers::platforms);
    replay("user_data", parsers::user_data);
}

/// `fuzz/run` sets `FUZZ_CORPUS` to have them as seeds.
#[test]
fn the_documents_of_each_mock_get_past_their_parser() {
    let disc = Ovf::linux("web-1", "ops").with("UserPassword", "hunter2").custom_data("#!/bin/sh").key(KEY_A);
    let azure = vec![
        ("/ovf-env.xml".into(), disc.xml()),
        ("/imds".into(), Cloud::azure(&[KEY_A]).instance.to_string()),
    ];
    let services = clouds::ALL.map(|cloud| (cloud.name, (cloud.files)(KEY_A)));
    let drives = drives::ALL.into_iter().map(|drive| ("seed", (drive.files)()));
    for (number, (platform, files)) in
        services.into_iter().chain(drives).chain([("azure", azure)]).enumerate()
    {
        let documents: String = files.iter().map(|(path, text)| format!("==> {path}\n{text}\n")).collect();
        let input = format!("{platform}\n{documents}");
        assert!(parsers::platforms(input.as_bytes()), "{input}");
        if let Some(corpus) = env::var_os("FUZZ_CORPUS") {
            fs::write(Path::new(&corpus).join(format!("mock-{number}")), input).unwrap();
        }
    }
}
