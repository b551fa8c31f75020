//! The stated limits, under a cap on memory and CPU time that the debug build has to meet.

use std::io::Write;

use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::images::{Kind, make_image};
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, Ran, Scratch};
use crate::{meta_data, tools};

const MIB: usize = 1 << 20;
const CAPS: [&str; 2] = ["--data=536870912", "--cpu=60"];

fn capped(scratch: &Scratch, args: &[&str]) -> Ran {
    let (plain, mut prlimit) = (scratch.command(), tools::command("prlimit"));
    prlimit.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ran::of(prlimit.args(CAPS).arg(plain.get_program()).args(args))
}

/// Applies a seed with a key and this one file. Whatever the file holds, the key must arrive.
fn apply(scratch: &Scratch, name: &str, contents: impl AsRef<[u8]>) -> Ran {
    let seed = scratch.seed(&[("meta-data", &meta_data("one", "web1", &[KEY_A])), ("user-data", "")]);
    std::fs::write(format!("{seed}/{name}"), contents).unwrap();
    let ran = capped(scratch, &["apply", "--seed", &seed]);
    assert!(scratch.has(AUTHORIZED_KEYS), "{ran:?}");
    ran
}

#[track_caller]
fn refused(name: &str, contents: impl AsRef<[u8]>, limit: &str) {
    apply(&Scratch::new(), name, contents).exits(1).says(limit);
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

/// So many mebibytes of `#`, packed.
fn packed(mebibytes: usize) -> Vec<u8> {
    gzip(&[b'#'; MIB]).repeat(mebibytes)
}

fn base64(bytes: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(bytes)
}

fn repeated(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

fn mime(parts: usize, part: &str) -> String {
    format!("Content-Type: multipart/mixed; boundary=b\n\n{}--b--\n", format!("--b\n{part}\n").repeat(parts))
}

#[test]
fn a_document_over_16_mib() {
    for name in ["user-data", "vendor-data", "network-config"] {
        refused(name, vec![b'#'; 16 * MIB + 1], "limit of 16 MiB");
    }
    refused("user-data", packed(4096), "limit of 16 MiB");
    capped(&Scratch::new(), &["network", "/dev/zero"]).exits(1).says("limit of 16 MiB");
}

#[test]
fn a_document_of_16_mib() {
    let (scratch, head) = (Scratch::new(), "#cloud-config\nwrite_files:\n- path: /big\n  content: ");
    let content = "x".repeat(16 * MIB - head.len());
    apply(&scratch, "user-data", format!("{head}{content}")).clean();
    assert!(scratch.read("big") == content);
}

#[test]
fn packed_files_that_are_too_large_together() {
    let files = format!(
        "- &a {{path: /a, encoding: gz+b64, content: {}}}\n{}",
        base64(&packed(16)),
        "- *a\n".repeat(300)
    );
    refused("user-data", format!("#cloud-config\nwrite_files:\n{files}"), "limit of 64 MiB");
}

#[test]
fn many_files() {
    let (scratch, files) = (Scratch::new(), repeated(3000, |n| format!("- {{path: /run/many/{n}}}\n")));
    apply(&scratch, "user-data", format!("#cloud-config\nwrite_files:\n{files}")).clean();
    assert_eq!(scratch.texts("run/many").len(), 3000);
}

#[test]
fn values_and_aliases() {
    let levels = repeated(30, |n| format!("a{}: &a{} [*a{n}, *a{n}, *a{n}]\n", n + 1, n + 1));
    refused("user-data", format!("#cloud-config\na0: &a0 x\n{levels}"), "limit of 1000000 values");
    refused("user-data", format!("#cloud-config\na0: &a0 {}\n{levels}", "x".repeat(MIB)), "limit of 16 MiB");
}

#[test]
fn a_flat_list_of_too_many_values() {
    refused("user-data", format!("#cloud-config\na: [{}]", "a,".repeat(7 * MIB)), "limit of 1000000 values");
}

#[test]
fn too_many_values_in_a_list_that_could_be_a_key() {
    refused("network-config", format!("[[{}]]", "a,".repeat(7 * MIB)), "limit of 1000000 values");
}

#[test]
fn nearly_a_million_values() {
    let row = format!("&row [{}]", "a,".repeat(998));
    let document = format!("#cloud-config\nchef: [{row}, {}]", "*row,".repeat(990));
    apply(&Scratch::new(), "user-data", document).exits(0).says("`chef` is not supported");
}

#[test]
fn nesting() {
    let nested = |depth| format!("#cloud-config\nchef: {}{}", "[".repeat(depth), "]".repeat(depth));
    apply(&Scratch::new(), "user-data", nested(127)).exits(0).says("`chef` is not supported");
    for depth in [129, MIB] {
        refused("user-data", nested(depth), "limit of 128");
    }
    refused("network-config", "{\"a\":".repeat(MIB), "limit of 128");
}

#[test]
fn templates() {
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
    let doubling = format!("{{% set a = 'x' %}}{}{{{{ a }}}}", "{% set a = a ~ a %}".repeat(40));
    let recursive = "{% macro a() %}{{ a() }}{% endmacro %}{{ a() }}";
    for template in
        [endless, &doubling, recursive, "{{ 'x' * 9999999999 }}", "{{ 'x' | indent(9999999999, true) }}"]
    {
        refused("user-data", format!("## template: jinja\n#cloud-config\n# {template}\n"), "limit");
    }
}

#[test]
fn includes() {
    let scratch = Scratch::new();
    let url = |n: usize| format!("file:///include/{n}\n");
    (0..11).for_each(|n| _ = scratch.put(&format!("include/{n}"), format!("#include\n{}", url(n + 1))));
    (11..99).for_each(|n| _ = scratch.put(&format!("include/{n}"), "#cloud-config\n{}"));
    let include = |urls: String| apply(&scratch, "user-data", format!("#include\n{urls}"));
    include(url(1)).exits(1).says("deeper than the limit of 10");
    include(url(2)).clean();
    include(repeated(65, |n| url(11 + n))).exits(1).says("limit of 64 includes");
    include(repeated(64, |n| url(11 + n))).clean();
}

#[test]
fn large_includes() {
    let scratch = Scratch::new();
    scratch.put("include/0", [&b"#!/bin/sh\n"[..], &vec![b'#'; 15 * MIB]].concat());
    for n in 1..64 {
        std::fs::hard_link(scratch.root.join("include/0"), scratch.root.join(format!("include/{n}")))
            .unwrap();
    }
    let urls = repeated(64, |n| format!("file:///include/{n}\n"));
    apply(&scratch, "user-data", format!("#include\n{urls}")).exits(1).says("limit of 64 MiB");
}

#[test]
fn parts() {
    let part = "Content-Type: text/cloud-config\n\n{}";
    apply(&Scratch::new(), "user-data", mime(1000, part)).clean();
    refused("user-data", mime(100_000, part), "limit of 1024 parts");
    let script = base64(&[gzip(b"#!/bin/sh\n"), packed(15)].concat());
    let large = format!("Content-Type: application/gzip\nContent-Transfer-Encoding: base64\n\n{script}");
    refused("user-data", mime(100, &large), "limit of 64 MiB");
}

#[test]
fn interfaces() {
    let scratch = Scratch::new();
    let nics = |count| {
        format!("version: 2\nethernets:\n{}", repeated(count, |n| format!("  e{n}: {{dhcp4: true}}\n")))
    };
    refused("network-config", nics(8193), "limit of 8192 interfaces");
    let file = scratch.put("nics", nics(8192)).root.join("nics");
    let ran = capped(&scratch, &["network", "--renderer", "networkd", file.to_str().unwrap()]).clean();
    assert!(ran.out.contains("Name=e8191\n"));
}

#[test]
fn names_in_a_folder() {
    if !Kind::Iso.available() {
        return;
    }
    let (scratch, names) = (Scratch::new(), (0..10_001).map(|n| n.to_string()).collect::<Vec<_>>());
    let files: Vec<(&str, &[u8])> = names.iter().map(|name| (name.as_str(), &b""[..])).collect();
    let image = scratch.path("seed.iso");
    make_image(Kind::Iso, "cidata", &files, &image);
    capped(&scratch, &["fetch", "--seed", image.to_str().unwrap()]).exits(1).says("limit of 10000 names");
}
