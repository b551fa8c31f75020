//! Which commands are planned for which facts. None is run.

use std::fs;
use std::os::unix::fs::{FileExt, symlink};

use super::*;

const MIB: u64 = 1 << 20;

struct Facts(tempfile::TempDir);

impl Facts {
    /// A disk `vda` of 100 MiB with these partitions (number, start and size in MiB), and `/` on `root`.
    fn new(partitions: &[(u64, u64, u64)], root: &str, options: &str, kind: &str) -> Self {
        let facts = Self(tempfile::tempdir().unwrap());
        facts.put("sys/block/vda/size", 0, (100 * 2048).to_string());
        facts.put("dev/vda", 0, "");
        for (number, start, size) in partitions {
            for (file, value) in [("partition", *number), ("start", start * 2048), ("size", size * 2048)] {
                facts.put(&format!("sys/block/vda/vda{number}/{file}"), 0, value.to_string());
            }
        }
        facts.put(
            "proc/self/mountinfo",
            0,
            format!(
                "1 1 0:2 / / rw - rootfs rootfs rw\n9 1 254:1 / / {options} shared:1 - {kind} /dev/root rw\n"
            ),
        );
        fs::create_dir_all(facts.0.path().join("sys/dev/block")).unwrap();
        symlink(format!("../../block/{root}"), facts.0.path().join("sys/dev/block/254:1")).unwrap();
        facts
    }

    fn put(&self, path: &str, offset: u64, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file = fs::File::options().create(true).write(true).truncate(false).open(path).unwrap();
        file.write_all_at(bytes.as_ref(), offset).unwrap();
    }

    fn machine(&self) -> Machine {
        Machine::new(self.0.path())
    }
}

fn commands(finding: Finding) -> Result<Vec<String>, &'static str> {
    let words = |action: Action| match action {
        Action::Exec(exec) if exec.is_optional => exec.words.join(" "),
        other => panic!("{other:?}"),
    };
    Ok(finding?.into_iter().flat_map(|growth| growth.actions).map(words).collect())
}

#[test]
fn a_partition_grows_only_into_free_space_right_behind_it() {
    let plan = |partitions: &[_], tools: &[&str]| {
        let facts = Facts::new(partitions, "vda/vda1", "rw", "ext4");
        commands(partition_growth(&facts.machine(), "/", |name| tools.contains(&name)))
    };
    let roomy = [(1, 10, 50), (15, 1, 9)];
    assert_eq!(plan(&roomy, &["growpart", "sfdisk", "partx"]).unwrap(), ["growpart /dev/vda 1"]);
    assert_eq!(
        plan(&roomy, &["sfdisk", "partx"]).unwrap(),
        ["sfdisk --no-reread --no-tell-kernel -N 1 /dev/vda", "partx --update --nr 1 /dev/vda"]
    );
    assert!(plan(&roomy, &["sfdisk"]).is_err());
    assert_eq!(plan(&[(1, 1, 98)], &[]), Ok(vec![]));
    assert_eq!(plan(&[(1, 1, 50), (2, 51, 10)], &[]), Ok(vec![]));
}

#[test]
fn some_roots_have_no_partition_to_grow() {
    for (root, options) in [("vda", "rw"), ("vda/vda1", "ro,relatime"), ("overlay", "rw"), ("vda/vda5", "rw")]
    {
        let facts = Facts::new(&[(1, 1, 10), (2, 20, 0), (5, 21, 10)], root, options, "ext4");
        assert!(partition_growth(&facts.machine(), "/", |_| true).is_err(), "{root}");
    }
}

#[test]
fn a_file_system_grows_when_its_superblock_is_smaller_than_the_device() {
    for (size, grows) in [(50 * MIB, true), (99 * MIB, false)] {
        let blocks = size / 4096;
        let ext: &[(u64, &[u8])] = &[(0x404, &blocks.to_le_bytes()), (0x418, &[2]), (0x438, &[0x53, 0xef])];
        let xfs: &[(u64, &[u8])] = &[(0, b"XFSB"), (4, &4096_u32.to_be_bytes()), (8, &blocks.to_be_bytes())];
        let btrfs: &[(u64, &[u8])] =
            &[(0x10040, b"_BHRfS_M"), (0x100c9, &[2]), (0x100d1, &size.to_le_bytes())];
        for (kind, fields, command) in [
            ("ext4", ext, "resize2fs /dev/vda"),
            ("xfs", xfs, "xfs_growfs /"),
            ("btrfs", btrfs, "btrfs filesystem resize 2:max /"),
        ] {
            let facts = Facts::new(&[], "vda", "rw", kind);
            facts.put("dev/vda", MIB, [0]);
            fields.iter().for_each(|(offset, bytes)| facts.put("dev/vda", *offset, bytes));
            assert_eq!(
                commands(root_growth(&facts.machine(), |_| true)).unwrap(),
                Vec::from_iter(grows.then_some(command))
            );
            assert_eq!(root_growth(&facts.machine(), |_| false).is_err(), grows);
        }
    }
}

#[test]
fn a_physical_volume_grows_with_its_partition_or_after_it() {
    for (partition, known, expected) in [
        (50, 50, &["growpart /dev/vda 1", "lvm pvresize /dev/vda1"][..]),
        (98, 50, &["lvm pvresize /dev/vda1"]),
        (98, 97, &[]),
    ] {
        let facts = Facts::new(&[(1, 1, partition)], "vda/vda1", "rw", "ext4");
        let label: [(u64, &[u8]); 4] =
            [(512, b"LABELONE"), (532, &[32]), (576, &(known * MIB).to_le_bytes()), (2048, &[0])];
        label.iter().for_each(|(offset, bytes)| facts.put("dev/vda1", *offset, bytes));
        let member = block_of(&facts.machine(), "/").unwrap();
        assert_eq!(commands(lvm::member_growth(&facts.machine(), member, |_| true)).unwrap(), expected);
    }
}
