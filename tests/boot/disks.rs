//! Partitions, file systems, swap and LVM on a guest's own disks. QEMU has no VMBus, so a udev rule
//! names the temporary disk.

use serde_json::json;

use crate::azure::{self, ADDRESS};
use crate::fabric::MAC;
use crate::harness::{Agent, Disc, Guest, Lab};

const CONFIG: &str = "
device_aliases: {split: /dev/vdd}
disk_setup:
  /dev/disk/azure/scsi1/lun0: {table_type: gpt, layout: true, overwrite: false}
  split: {layout: [[25, 82], 25, 50], overwrite: true}
  /dev/vde: {layout: true}
  /dev/vdf: {layout: true}
  /dev/vda: {layout: [50, 50], overwrite: true}
fs_setup:
  - {device: /dev/disk/azure/scsi1/lun0, filesystem: ext4, label: etcd_disk, extra_opts: [-E, lazy_itable_init=1]}
  - {device: ephemeral0.1, filesystem: ext4, label: ephemeral0, replace_fs: ntfs}
  - {device: split.1, filesystem: swap, label: paging}
  - {device: split.2, filesystem: ext4, label: cut, overwrite: true}
  - {device: split, partition: auto, filesystem: ext2, label: a b, cmd: 'mke2fs -t %(filesystem)s -L %(label)s %(device)s'}
  - {device: /dev/vde, partition: none, filesystem: ext4}
  - {device: /dev/vda1, partition: none, filesystem: ext4, overwrite: true}
mounts:
  - [LABEL=etcd_disk, /var/lib/etcddisk]
  - [split.1, none, swap, sw, 0, 0]
swap: {filename: /mnt/swap file, size: auto, maxsize: 8M}
";

const RULES: &str = r#"KERNEL=="vdb", SYMLINK+="disk/azure/resource"
KERNEL=="vdc", SYMLINK+="disk/azure/scsi1/lun0"
"#;

/// Stops once, between making a file system and the record of it, with data on it by then.
const MKFS: &str = r#"#!/bin/sh
/usr/sbin/mkfs.ext4 "$@" || exit
if [ "$2" = cut ] && mkdir /var/cut; then
    debugfs -w -R 'mkdir precious' /dev/vdd2
    sync
    echo mkfs hangs >/dev/console
    sleep infinity
fi
"#;

const DEALLOCATE: &str = "swapoff '/mnt/swap file'; umount /mnt
    echo ,,7 | sfdisk -q -X dos -w always -W always /dev/vdb; udevadm settle; mkntfs -q -Q /dev/vdb1
    echo warning >/tmp/text; ntfscp /dev/vdb1 /tmp/text DATALOSS_WARNING_README.txt";

/// A root on LVM, on a disk that has grown behind it. The group's author left 5 extents free.
const ROOT_ON_LVM: &str = "echo 1MiB,61MiB,8e | sfdisk -q /dev/vdg; udevadm settle
    vgcreate -q system /dev/vdg1; lvcreate -q -l 10 -n root system; mkfs.ext4 -q /dev/system/root
    mkdir /lv; unshare -m sh -ec 'mount /dev/system/root /lv
        for dir in usr etc var run dev proc sys; do mkdir /lv/$dir; mount --rbind /$dir /lv/$dir; done
        cp -P /bin /sbin /lib /lib64 /lv; mkdir /lv/tmp
        chroot /lv firstlight apply --only growpart,resizefs || true
        echo extents $(lvs --noheadings -o lv_size,vg_free_count --units m system) $(df -m --output=size /lv)'";

fn assert_mounted(guest: &Guest) {
    assert_eq!(guest.sudo("findmnt -no SOURCE,FSTYPE,LABEL -r /mnt"), "/dev/vdb1 ext4 ephemeral0");
    assert_eq!(guest.ssh("findmnt -no SOURCE /var/lib/etcddisk"), "/dev/vdc1");
    assert_eq!(guest.ssh("tail -n +2 /proc/swaps | cut -d' ' -f1 | sort"), "/dev/vdd1\n/mnt/swap\\040file");
}

#[test]
fn disks_are_set_up_once_through_a_power_cut_and_those_with_data_are_spared() {
    let lab = Lab::enter_with(Agent::FirstlightOnFullImage);
    let (_fabric, _dhcp) = (azure::fabric(&lab), azure::dhcp(&lab, ADDRESS));
    let mut guest = azure::guest(&lab, MAC, azure::usual_disc());
    for script in [
        // The temporary disk, which gets its NTFS later, from the guest's tools.
        "",
        "",
        "mke2fs -q -t ext4 -L old image",
        "mke2fs -q -t ext4 -L kept image",
        // It has lost its partition table, and not its data.
        "mke2fs -q -t ext4 -L orphan -E offset=1048576 image 32M",
        "",
    ] {
        guest.disc(Disc::prepared(script));
    }
    guest
        .file("/etc/cloud/cloud.cfg.d/50-disks.cfg", CONFIG)
        .file("/etc/udev/rules.d/66-disks.rules", RULES)
        .file("/usr/local/sbin/mkfs.ext4", MKFS)
        .prepare("chmod +x /usr/local/sbin/mkfs.ext4; systemctl mask walinuxagent.service")
        .prepare("sed -i s/^ResourceDisk.Format=y/ResourceDisk.Format=n/ /etc/waagent.conf");
    guest.power_on().wait_for_console("mkfs hangs");
    guest.cut_power().boot("ops", ADDRESS);

    assert_mounted(&guest);
    assert_eq!(
        guest.sudo("blkid -p -o value -s LABEL /dev/vdd1 /dev/vdd2 /dev/vdd3 /dev/vde /dev/vda1"),
        "paging\ncut\na b\nkept\nroot"
    );
    assert_eq!(guest.sudo("blkid -p -o value -s PTTYPE /dev/vdb /dev/vdc /dev/vdd"), "gpt\ngpt\ndos");
    let again = guest.sudo("firstlight apply --only disk_setup 2>&1");
    for refusal in [
        "/dev/vde was left as it is: it holds ext4",
        "/dev/vdf was left as it is: it holds ext4",
        "/dev/vda was left as it is: it is the root's disk",
        "/dev/vda1 was left as it is: it is the root's disk",
    ] {
        assert!(again.contains(refusal), "{refusal}: {again}");
    }
    assert!(guest.sudo("debugfs -R ls /dev/vdd2").contains("precious"));

    let grown = guest.sudo(ROOT_ON_LVM);
    let last: Vec<_> = grown.lines().last().unwrap().split(' ').collect();
    assert_eq!(last[..3], ["extents", "104.00m", "5"], "{grown}");
    assert!(last[4].parse::<u32>().unwrap() > 80, "{grown}");

    // A file of the owner's keeps the NTFS, and without it the next boot formats the disk.
    guest.sudo(&format!("touch /var/lib/etcddisk/data; {DEALLOCATE}; ntfscp /dev/vdb1 /tmp/text mine"));
    guest.sudo("firstlight apply --only temporary-disk");
    assert_eq!(guest.sudo("blkid -p -o value -s TYPE /dev/vdb1"), "ntfs");
    guest.sudo("mkntfs -q -Q /dev/vdb1; ntfscp /dev/vdb1 /tmp/text DATALOSS_WARNING_README.txt");
    for (forbid, allow) in [
        (
            "echo 'datasource: {Azure: {never_destroy_ntfs: true}}' >/etc/cloud/cloud.cfg.d/60.cfg",
            "rm /etc/cloud/cloud.cfg.d/60.cfg",
        ),
        ("echo ResourceDisk.Format=y >>/etc/waagent.conf", "sed -i '$d' /etc/waagent.conf"),
    ] {
        guest.sudo(&format!("{forbid}; firstlight apply --only temporary-disk; {allow}"));
    }
    let preview = guest.sudo("firstlight apply --dry-run --only temporary-disk");
    assert!(preview.contains("run mkfs.ext4 -L ephemeral0 /dev/vdb1"), "{preview}");
    assert_eq!(guest.sudo("blkid -p -o value -s TYPE /dev/vdb1"), "ntfs");
    guest.shut_down().boot("ops", ADDRESS);
    assert_mounted(&guest);
    guest.sudo("test -e /var/lib/etcddisk/data; touch /mnt/data");

    guest.shut_down().boot("ops", ADDRESS);
    assert_mounted(&guest);
    guest.sudo("test -e /mnt/data");
    assert_eq!(guest.status()["status"], "done");
}

const ON_OPENSTACK: &str = "#cloud-config
bootcmd: [mountpoint -q /media || mount /dev/vde /media]
disk_setup: {vde: {layout: true, overwrite: true}}
fs_setup:
  - {device: vde, partition: none, filesystem: ext4, overwrite: true}
  - {device: vdf, partition: none, filesystem: ext4, overwrite: true}
swap: {size: 4M, filename: /etc/passwd}
";

#[test]
fn openstacks_disks_are_mounted_and_a_mounted_disk_outlasts_overwrite() {
    let lab = Lab::enter();
    let _dhcp = azure::dhcp(&lab, ADDRESS);
    let meta_data = json!({"uuid": "one", "public_keys": {"owner": lab.public_key()}}).to_string();
    let files =
        [("openstack/latest/meta_data.json", &*meta_data), ("openstack/latest/user_data", ON_OPENSTACK)];
    let mut guest = Guest::new(&lab);
    guest.nic(MAC).disc(Disc::vfat("config-2", &files));
    let ext4 = |label| format!("mke2fs -q -t ext4 -L {label} image");
    for script in [&ext4("ephemeral0"), "mkswap -q image", &ext4("busy"), &ext4("old")] {
        guest.disc(Disc::prepared(script));
    }
    guest.boot("debian", ADDRESS);

    let status = guest.status().to_string();
    for warning in ["/dev/vde was left as it is: it is in use", "`filename` holds something else"] {
        assert!(status.contains(warning), "{status}");
    }
    assert_eq!(
        guest.ssh("findmnt -no SOURCE /mnt; tail -n +2 /proc/swaps | cut -d' ' -f1"),
        "/dev/vdc\n/dev/vdd"
    );
    assert_eq!(guest.sudo("blkid -p -o value -s LABEL /dev/vde /dev/vdf"), "busy");

    let uuid = "blkid -p -o value -s UUID /dev/vdf";
    let made = guest.sudo(uuid);
    assert_eq!(guest.sudo(&format!("firstlight apply --only fs_setup; {uuid}")), made);
    let read_only =
        "mount --bind -o ro /var/lib/firstlight /var/lib/firstlight; firstlight apply --only fs_setup";
    let said = guest.sudo(&format!("unshare -m sh -c '{read_only}' 2>&1 || true"));
    assert!(said.contains("no disk was set up"), "{said}");
}
