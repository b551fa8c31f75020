//! The disk keys, beneath a root that is not the running one. The boot tests format real disks.

use crate::scratch::Scratch;

const CONFIG: &str = "device_aliases: {data: /dev/vdb}
disk_setup: {data: {table_type: gpt, layout: [50, [50, 82]], overwrite: true}}
fs_setup: [{device: data.1, filesystem: ext4, overwrite: true}]
mounts: [[data.1, /data], [ephemeral0, /scratch]]
swap: {size: 1G}";

#[test]
fn another_roots_disks_wait_for_its_own_boot() {
    let scratch = Scratch::new();
    for tool in ["blkid", "sfdisk", "wipefs", "mkfs.ext4", "mkswap", "fallocate", "dd", "mount"] {
        scratch.stand_in(tool, &format!("touch {}", scratch.path("ran").display()));
    }
    scratch.fact("sys/class/block/vdb/size", "204800").fact("dev/vdb", "");
    scratch.cloud_config(CONFIG).clean();
    assert!(!scratch.path("ran").exists() && !scratch.has("swap.img"));
    let state = scratch.read("var/lib/firstlight/state.json");
    for work in ["disk-setup:data", "disk-setup:fs_setup[0]", "named-mounts", "swap"] {
        assert!(state.contains(&format!("\"owed:{work}\"")), "{work}: {state}");
    }
}

#[test]
fn a_mistake_is_named_by_its_key_and_drops_the_entry() {
    for (body, key) in [
        ("disk_setup: {/dev/vdb: {layout: true, table_type: hunter2}}", "disk_setup./dev/vdb.table_type"),
        ("disk_setup: {/dev/vdb: {layout: [60, 40, 10]}}", "disk_setup./dev/vdb.layout"),
        ("disk_setup: {/dev/vdb: {layout: [1, 1, 1, 1, 1]}}", "disk_setup./dev/vdb.layout"),
        ("disk_setup: {/dev/vdb: {layout: [[100, hunter2]]}}", "disk_setup./dev/vdb.layout"),
        ("fs_setup: [{device: vdb, filesystem: ext4, partition: hunter2}]", "fs_setup[0].partition"),
        ("fs_setup: [{device: vdb, filesystem: ext4, overwrite: hunter2}]", "fs_setup[0].overwrite"),
        ("fs_setup: [{device: vdb, filesystem: ../hunter2}]", "fs_setup[0].filesystem"),
        ("fs_setup: [{filesystem: hunter2}]", "fs_setup[0]"),
        ("swap: {size: hunter2}", "swap.size"),
        ("swap: {size: 1G, filename: hunter2}", "swap.filename"),
    ] {
        let scratch = Scratch::new();
        let file = scratch.put("user-data", format!("#cloud-config\n{body}\n")).path("root/user-data");
        let checked = scratch.run(&["check", file.to_str().unwrap()]).exits(1).hides("hunter2");
        assert!(checked.out.contains(&format!("`{key}` must be")), "{}", checked.out);
        scratch.cloud_config(body).exits(1);
        assert!(!scratch.read("var/lib/firstlight/state.json").contains("owed:disk-setup"), "{body}");
    }
}

#[test]
fn an_upgrade_asks_for_no_work_on_disks() {
    let scratch = Scratch::new();
    // The mistake keeps the instance open to changed user-data.
    scratch.cloud_config("timezone: [a]").exits(1);
    let path = "var/lib/firstlight/state.json";
    let mut state: serde_json::Value = serde_json::from_str(&scratch.read(path)).unwrap();
    for (release, is_owed) in [(1, false), (2, true)] {
        state["instance"]["adopted_by"] = release.into();
        scratch.put(path, state.to_string()).reboot().cloud_config(CONFIG).exits(0);
        for work in ["owed:disk-setup", "owed:named-mounts", "owed:swap"] {
            assert_eq!(scratch.read(path).contains(work), is_owed, "{work}, release {release}");
        }
    }
}
