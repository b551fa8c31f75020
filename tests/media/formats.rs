use std::os::unix::fs::symlink;

use firstlight::limits::DOCUMENT_BYTES;

use super::*;

#[test]
fn every_format_behaves_alike() {
    for kind in Kind::READABLE {
        let Some(seed) = Seed::new(kind) else { continue };
        println!("{kind:?}");
        let volume = &mut *open(&seed.path);
        assert_holds_the_files(volume);
        assert_eq!(volume.list("").unwrap(), ["meta-data", "openstack", "user-data", "vendor-data"]);
        assert_eq!(volume.list("openstack/").unwrap(), ["2012-08-10", "latest"]);
        assert_eq!(volume.read("OpenStack/2012-08-10/META_DATA.json").unwrap().unwrap(), b"{}");
        for absent in ["network-config", "ec2/latest/user-data", "meta-data/below"] {
            assert_eq!(volume.read(absent).unwrap(), None);
            assert!(volume.list(absent).unwrap().is_empty());
        }
        assert_eq!(read_error(volume, "openstack"), "a folder, not a file");
        for outside in ["../meta-data", "openstack/../meta-data", "/meta-data"] {
            assert!(read_error(volume, outside).ends_with("is not a path inside the volume"));
        }
    }
}

#[test]
fn the_exact_name_wins_over_another_case() {
    let Some(seed) = Seed::holding(Kind::IsoRockRidge, &[("Name", b"upper"), ("name", b"lower")]) else {
        return;
    };
    let mut volume = open(&seed.path);
    assert_eq!(volume.read("name").unwrap().unwrap(), b"lower");
    assert_eq!(volume.read("Name").unwrap().unwrap(), b"upper");
}

#[test]
fn a_file_may_be_as_large_as_the_limit_and_no_larger() {
    let bytes = vec![7; DOCUMENT_BYTES + 1];
    for kind in [Kind::Iso, Kind::Fat32] {
        let Some(seed) = Seed::holding(kind, &[("fits", &bytes[1..]), ("over", &bytes)]) else { continue };
        let volume = &mut *open(&seed.path);
        assert!(volume.read("fits").unwrap().unwrap() == bytes[1..]);
        assert_eq!(read_error(volume, "over"), "larger than the limit of 16 MiB");
    }
}

#[test]
fn short_names_are_mapped_back() {
    let Some(seed) = Seed::new(Kind::IsoPlain) else { return };
    let volume = &mut *open(&seed.path);
    assert_holds_the_files(volume);
    assert_eq!(volume.read("network-config").unwrap(), None);
}

#[test]
fn an_ambiguous_short_name_asks_for_a_rebuild() {
    let files: [(&str, &[u8]); 3] =
        [("user-data", b"new"), ("user-data-old", b"old"), ("vendor_data.json", b"{}")];
    let Some(seed) = Seed::holding(Kind::IsoPlain, &files) else { return };
    let volume = &mut *open(&seed.path);
    assert!(read_error(volume, "user-data").ends_with("(-J -R)"));
    assert_eq!(volume.read("vendor_data.json").unwrap().unwrap(), b"{}");
    assert!(read_error(volume, "vendor_data2.json").ends_with("(-J -R)"));
}

#[test]
fn links_in_an_image_are_followed_only_inside_it() {
    if !Kind::Iso.available() {
        return;
    }
    let tree = tempfile::tempdir().unwrap();
    images::write_tree(tree.path(), &[("openstack/2018-08-27/user_data", b"data")]);
    let links = [
        ("openstack/latest", "2018-08-27"),
        ("openstack/up", "../openstack/latest/user_data"),
        ("absolute", "/etc/passwd"),
        ("above", "../seed"),
        ("dangling", "nothing"),
        ("loop", "loop"),
    ];
    for (link, target) in links {
        symlink(target, tree.path().join(link)).unwrap();
    }
    let seed = Seed::of_bytes(b"");
    images::pack_tree(Kind::Iso, "config-2", tree.path(), &seed.path);
    let volume = &mut *open(&seed.path);
    assert_eq!(volume.read("openstack/up").unwrap().unwrap(), b"data");
    assert_eq!(volume.read("openstack/latest/absent").unwrap(), None);
    assert_eq!(read_error(volume, "absolute"), "a symbolic link leads out of the volume");
    assert_eq!(read_error(volume, "above"), "a symbolic link leads out of the volume");
    assert_eq!(read_error(volume, "dangling"), "a symbolic link leads to nothing");
    assert_eq!(read_error(volume, "loop"), "symbolic links form a loop");
}

#[test]
fn a_bridge_with_a_broken_udf_side_is_read_as_iso() {
    let Some(seed) = Seed::new(Kind::Udf) else { return };
    // Both sequences of UDF volume descriptors.
    patch(&seed.path, 32 * 2048, &[0; 32 * 2048]);
    let volume = &mut *open(&seed.path);
    assert!(volume.list("").unwrap().contains(&"META_DAT".into()));
    assert_holds_the_files(volume);
}

#[test]
fn other_files_are_refused_with_the_cause() {
    let cases: [(&[u8], &str); 5] = [
        (b"", "empty"),
        (b"#cloud-config\n", "not a known file system"),
        (&[0; 100_000], "not a known file system"),
        (b"QFI\xfb\0\0\0\x03", "qcow2"),
        (b"\x1f\x8b\x08\0", "gzip"),
    ];
    for (bytes, cause) in cases {
        let message = refusal(&Seed::of_bytes(bytes).path);
        assert!(message.contains(cause), "{message}");
    }
    let Some(seed) = Seed::new(Kind::Ext4) else { return };
    assert_eq!(refusal(&seed.path), "holds ext2/3/4, which can be read only by mounting a block device");
}
