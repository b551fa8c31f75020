//! Makes scripts fit to run, and names them.

use std::collections::{HashMap, HashSet};

use super::{Script, ScriptKind};
use crate::base::text;

/// Removes what would keep the kernel from finding the interpreter. A sound script stays byte for byte.
pub fn runnable(bytes: &[u8], kind: ScriptKind) -> Vec<u8> {
    if bytes.starts_with(b"\x7fELF") {
        return bytes.to_vec();
    }
    let first_line = bytes.trim_ascii_start().split(|byte| *byte == b'\n').next().unwrap_or_default();
    let mended = if first_line.contains(&b'\r') || first_line.contains(&0) || bytes.starts_with(b"\r\n") {
        text::decode(bytes).map_or_else(|_| without_carriage_returns(bytes), |text| text.as_bytes().to_vec())
    } else {
        bytes.to_vec()
    };
    let mut script = mended.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&mended).trim_ascii_start();
    const HEADER: &[u8] = b"#cloud-boothook";
    if kind == ScriptKind::Boothook
        && script.get(..HEADER.len()).is_some_and(|start| start.eq_ignore_ascii_case(HEADER))
    {
        script = script.splitn(2, |byte| *byte == b'\n').nth(1).unwrap_or_default().trim_ascii_start();
    }
    let interpreter: &[u8] = if script.starts_with(b"#!") { b"" } else { b"#!/bin/sh\n" };
    [interpreter, script].concat()
}

pub fn without_carriage_returns(bytes: &[u8]) -> Vec<u8> {
    let lines = bytes.split(|byte| *byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.collect::<Vec<_>>().join(&b'\n')
}

/// The part's own file name made safe, or else one from its number.
pub fn name(given: Option<&str>, number: usize) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "._-".contains(c) { c } else { '_' };
    let name: String = given.unwrap_or_default().trim().chars().take(100).map(safe).collect();
    match name.trim_start_matches(['.', '-']) {
        "" => format!("part-{number:03}"),
        name => name.to_owned(),
    }
}

pub fn make_names_unique(scripts: &mut [Script]) {
    // The scripts made from these keys have their names.
    let mut taken = HashSet::from(["bootcmd", "runcmd", "coreos-units"].map(str::to_owned));
    let mut copies = HashMap::new();
    for script in scripts {
        let wanted = script.name.clone();
        let copy = copies.entry(wanted.clone()).or_insert(1);
        while !taken.insert(script.name.clone()) {
            *copy += 1;
            script.name = format!("{wanted}-{copy}");
        }
    }
}
