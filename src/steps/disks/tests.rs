//! Which commands are planned for which disks. None is run.

use std::fs;
use std::os::unix::fs::symlink;

use super::disk::Volume;
use super::*;
use crate::base::Report;
use crate::system::{Machine, ntfs};

fn config(text: &str) -> Disks {
    let mut report = Report::new("");
    let node = crate::base::yaml::parse(text.as_bytes(), &mut report).unwrap();
    let disks = Disks::read(&mut Keys::top(&node, &mut report));
    assert!(report.problems().is_empty(), "{:?}", report.problems());
    disks
}

/// `/dev/vdb` of 1000 MiB, from what blkid says of it and of each partition.
fn disk(volumes: &[&str]) -> Disk {
    let volume = |(number, export): (u64, &&str)| Volume {
        path: if number == 0 { "/dev/vdb".into() } else { format!("/dev/vdb{number}") },
        number,
        holds: Signature::parse(&export.replace(' ', "\n")),
        ..Volume::default()
    };
    Disk { bytes: 1000 << 20, volumes: (0..).zip(volumes).map(volume).collect(), ..Disk::default() }
}

fn words(outcome: Result<Vec<Action>, String>) -> String {
    let words = |action: &Action| match action {
        Action::Exec(exec) => {
            exec.words.join(" ") + &String::from_utf8_lossy(exec.input.expose()).replace('\n', " ")
        }
        Action::Command(command) => format!("{command:?}"),
        _ => "mark".into(),
    };
    outcome.map_or("refused".into(), |actions| actions.iter().map(words).collect::<Vec<_>>().join("; "))
}

fn partition(entry: &str, disk: &mut Disk, was_set_up: bool) -> String {
    let config = config(&format!("disk_setup: {{vdb: {{{entry}}}}}"));
    words(table::decide(&config.tables[0], disk, was_set_up, &|_, _| Signature::default()))
}

fn format(entry: &str, disk: &mut Disk, was_begun: bool) -> String {
    let config = config(&format!("fs_setup: [{{device: vdb, {entry}}}]"));
    let facts = format::Facts {
        number: None,
        mark: &|_| (FORMATTED, was_begun),
        is_installed: &|name| name != "mkfs.jfs",
    };
    words(format::decide(&config.file_systems[0], disk, &facts))
}

#[test]
fn shares_become_aligned_partitions_and_the_last_takes_the_rest() {
    assert_eq!(
        partition("layout: [[25, 82], 25, 10]", &mut disk(&[""]), false),
        "sfdisk --quiet --wipe never --wipe-partitions never /dev/vdblabel: dos 1MiB,250MiB,0x82 251MiB,250MiB,L 501MiB,,L "
    );
    let gpt = partition("table_type: gpt, layout: [[100, 8200]]", &mut disk(&[""]), false);
    assert!(gpt.ends_with("label: gpt 1MiB,,0657fd6d-a4ab-43c4-84e5-0933c84b4f4f "), "{gpt}");
}

#[test]
fn a_signature_gives_way_only_to_overwrite_and_only_once() {
    let used: [&[&str]; 5] =
        [&["TYPE=ext4"], &["TYPE=LVM2_member"], &["TYPE=crypto_LUKS"], &["PTTYPE=gpt"], &["PTTYPE=dos", ""]];
    for volumes in used {
        for (overwrite, was_set_up, is_written) in
            [(false, false, false), (true, false, true), (true, true, false)]
        {
            let table = partition(
                &format!("layout: [50, 50], overwrite: {overwrite}"),
                &mut disk(volumes),
                was_set_up,
            );
            let entry = format!("filesystem: xfs, partition: none, overwrite: {overwrite}");
            let made = format(&entry, &mut disk(volumes), was_set_up);
            assert_eq!(
                [table != "refused", made != "refused"],
                [is_written; 2],
                "{volumes:?}: {table}, {made}"
            );
        }
        assert_eq!(format("filesystem: xfs, partition: none, cmd: x", &mut disk(volumes), false), "refused");
    }
    assert_eq!(partition("layout: remove", &mut disk(&["PTTYPE=dos", ""]), false), "refused");
    assert_eq!(
        partition("layout: remove, overwrite: true", &mut disk(&["PTTYPE=dos", ""]), false),
        "wipefs --all /dev/vdb1; wipefs --all /dev/vdb"
    );
}

#[test]
fn nothing_opens_a_disk_that_is_protected_or_in_use() {
    for is_busy in [false, true] {
        let mut disk = Disk { protection: (!is_busy).then_some("root"), is_disposable: true, ..disk(&[""]) };
        disk.volumes[0].is_busy = is_busy;
        assert_eq!(partition("layout: true, overwrite: true", &mut disk, false), "refused");
        assert_eq!(format("filesystem: ext4, overwrite: true", &mut disk, false), "refused");
    }
}

#[test]
fn a_layout_that_is_there_stays_even_with_overwrite() {
    let there = ["PTTYPE=dos", "PART_ENTRY_TYPE=0x82", "PART_ENTRY_TYPE=0x83 TYPE=ext4"];
    for (layout, stays) in
        [("true", true), ("[[1, 82], 99]", true), ("[[1, 83], 99]", false), ("[100]", false)]
    {
        let planned = partition(&format!("layout: {layout}, overwrite: true"), &mut disk(&there), false);
        assert_eq!(planned.is_empty(), stays, "{layout}");
    }
}

#[test]
fn each_entry_finds_its_place() {
    let there = ["PTTYPE=gpt", "TYPE=ntfs", "", "TYPE=ext4 LABEL=old"];
    for (entry, expected) in [
        ("filesystem: ext4, label: new", ""),
        ("filesystem: ext4, label: old, partition: auto, overwrite: true", ""),
        ("filesystem: ext4, label: new, partition: auto", "mark; mkfs.ext4 -L new /dev/vdb2"),
        ("filesystem: ext4, label: old, partition: 3", ""),
        ("filesystem: ext4, label: new, partition: 3", "refused"),
        (
            "filesystem: ext4, partition: 3, overwrite: true",
            "wipefs --all /dev/vdb3; mark; mkfs.ext4 /dev/vdb3",
        ),
        ("filesystem: jfs, partition: 3, overwrite: true", "refused"),
        ("filesystem: ext4, partition: 4", "refused"),
        ("filesystem: xfs, replace_fs: ntfs", "refused"),
        (
            "filesystem: xfs, replace_fs: ntfs, overwrite: true",
            "wipefs --all /dev/vdb1; mark; mkfs.xfs /dev/vdb1",
        ),
        ("filesystem: vfat, label: A, extra_opts: -F 32", "mark; mkfs.vfat -n A -F 32 /dev/vdb2"),
        ("filesystem: swap, label: a", "mark; mkswap -L a /dev/vdb2"),
    ] {
        assert_eq!(format(entry, &mut disk(&there), false), expected, "{entry}");
    }
    let listed = format("label: a b, cmd: [mk, '%(label)s', '5%%', '%(device)s']", &mut disk(&[""]), false);
    assert!(listed.contains(r#"["mk", "a b", "5%", "/dev/vdb"]"#), "{listed}");
}

#[test]
fn later_entries_see_what_earlier_ones_will_make() {
    let disk = &mut disk(&[""]);
    partition("layout: [50, 50]", disk, false);
    let planned = ["a", "b", "c"]
        .map(|label| format(&format!("filesystem: xfs, label: {label}, partition: auto"), disk, false));
    assert_eq!(planned, ["mark; mkfs.xfs -L a /dev/vdb1", "mark; mkfs.xfs -L b /dev/vdb2", "refused"]);
}

#[test]
fn after_a_power_cut_only_an_unfinished_file_system_is_made_again() {
    let entry = "filesystem: xfs, partition: none, overwrite: true";
    assert_eq!(format(entry, &mut disk(&["TYPE=xfs"]), true), "");
    assert_eq!(format(entry, &mut disk(&[""]), true), "mark; mkfs.xfs /dev/vdb");
    let mut half_made = disk(&["TYPE=xfs"]);
    half_made.volumes[0].holds.is_half_made = true;
    assert_eq!(format(entry, &mut half_made, true), "wipefs --all /dev/vdb; mark; mkfs.xfs /dev/vdb");
}

/// A machine with a disk at each of these places on the VMBus: its name, controller and LUN.
fn hyper_v(disks: &[(&str, &str, u8)]) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    fs::create_dir_all(dir.path().join("sys/class/block")).unwrap();
    for (name, controller, lun) in disks {
        let bus = dir.path().join(format!("sys/devices/{controller}"));
        let scsi = bus.join(format!("host0/target0:0:0/0:0:0:{lun}"));
        let block = scsi.join("block").join(name);
        fs::create_dir_all(&block).unwrap();
        fs::write(bus.join("device_id"), format!("{{{controller}}}\n")).unwrap();
        fs::write(scsi.join("type"), if name.starts_with("sr") { "5" } else { "0" }).unwrap();
        fs::write(block.join("size"), "8").unwrap();
        symlink(block, dir.path().join("sys/class/block").join(name)).unwrap();
    }
    dir
}

#[test]
fn azures_disks_are_found_without_links() {
    let (first, second) = ("f8b3781a-1e82-4818-a1c3-63d806ec15bb", "f8b3781b-1e82-4818-a1c3-63d806ec15bb");
    let (ide_0, ide_1) = ("00000000-0000-8899-0000-000000000000", "00000000-0001-8899-0000-000000000000");
    let temporary =
        |disks: &[_]| azure::temporary_disk(&Machine::new(hyper_v(disks).path())).map(|disk| disk.name);
    assert_eq!(temporary(&[("sdb", ide_0, 0), ("sda", ide_1, 0)]).unwrap(), "sda");
    assert_eq!(temporary(&[("sda", first, 0), ("sdc", first, 1), ("sdb", second, 1)]).unwrap(), "sdc");
    assert_eq!(temporary(&[("sda", first, 0), ("sr0", first, 1), ("sdb", second, 1)]), None);

    let machine = hyper_v(&[("sdb", second, 0), ("sdc", second, 1)]);
    let found =
        |path| names::at_path(&Machine::new(machine.path()), path).map(|(disk, number)| (disk.name, number));
    assert_eq!(found("/dev/disk/azure/scsi1/lun0"), Some(("sdb".into(), None)));
    assert_eq!(found("/dev/disk/azure/scsi1/lun1-part2"), Some(("sdc".into(), Some(2))));
    assert_eq!(found("/dev/disk/azure/scsi1/lun11"), None);
}

#[test]
fn a_damaged_ntfs_never_causes_a_panic() {
    // Clusters and records of 512 bytes, and a table of 17 records from the second cluster on.
    let mut image = vec![0; 18 * 512];
    let mut put = |at: usize, bytes: &[u8]| image[at..at + bytes.len()].copy_from_slice(bytes);
    for (at, bytes) in [(3, &b"NTFS    \0\x02\x01"[..]), (48, &[1]), (64, &[1])] {
        put(at, bytes);
    }
    for (record, kind) in [(512, 0x80), (17 * 512, 0x30)] {
        put(record, b"FILE\x30");
        put(record + 20, &[56, 0, 1]);
        put(record + 56, &[kind, 0, 0, 0, 96]);
        put(record + 152, &[255; 4]);
    }
    for (at, bytes) in [(32, &[64][..]), (56, &[0, 34]), (64, &[0x11, 17, 1])] {
        put(512 + 56 + at, bytes);
    }
    for (at, bytes) in [(20, &[24][..]), (24, &[5]), (88, &[1, 1, b'a'])] {
        put(17 * 512 + 56 + at, bytes);
    }
    let names =
        |image: &[u8]| ntfs::top_names(&|at, length| Some(image.get(at as usize..)?.get(..length)?.to_vec()));
    assert_eq!(names(&image).unwrap(), ["a"]);
    for (at, byte) in (0..1024).chain(17 * 512..18 * 512).flat_map(|at| [(at, 0), (at, 0x8f), (at, 0xff)]) {
        let mut damaged = image.clone();
        damaged[at] = byte;
        assert!(names(&damaged).is_none_or(|names| names.len() <= 1));
    }
}
