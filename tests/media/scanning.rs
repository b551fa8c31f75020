use firstlight::media::scan;

use super::*;

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("dev")).unwrap();
        Self(dir)
    }

    /// Lists a device with these sysfs attributes, and gives the path of its node.
    fn device(&self, name: &str, attributes: &[(&str, &[u8])]) -> PathBuf {
        let sysfs = self.0.path().join("sys/class/block").join(name);
        fs::create_dir_all(&sysfs).unwrap();
        images::write_tree(&sysfs, attributes);
        self.0.path().join("dev").join(name)
    }

    fn only_labels(&self) -> Vec<String> {
        let [device] = scan(self.0.path()).try_into().unwrap();
        device.labels
    }
}

#[test]
fn every_format_gives_its_label() {
    for kind in Kind::READABLE.into_iter().chain([Kind::Ext4]).filter(|kind| kind.available()) {
        let machine = Machine::new();
        images::make_image(kind, "config-2", &FILES, &machine.device("vdb", &[]));
        assert_eq!(machine.only_labels(), ["config-2"], "{kind:?}");
    }
}

#[test]
fn xfs_and_btrfs_give_their_labels() {
    for (magic_at, magic, label_at) in [(0, "XFSB", 108), (0x10040, "_BHRfS_M", 0x1012b)] {
        let machine = Machine::new();
        let path = machine.device("vda", &[]);
        File::create(&path).unwrap();
        patch(&path, magic_at, magic.as_bytes());
        patch(&path, label_at, b"cidata");
        assert_eq!(machine.only_labels(), ["cidata"]);
    }
}

#[test]
fn a_pure_udf_volume_is_listed_and_opens() {
    if !tools::available(&["mkudffs"]) {
        return;
    }
    for block in ["512", "2048", "4096"] {
        let machine = Machine::new();
        let path = machine.device("sr0", &[]);
        File::create(&path).unwrap().set_len(8 << 20).unwrap();
        tools::run(tools::command("mkudffs").args(["--label=rd_rdfe", "-b", block]).arg(&path));
        assert_eq!(machine.only_labels(), ["rd_rdfe"]);
        assert_eq!(open(&path).read("ovf-env.xml").unwrap(), None);
        for len in [4 << 20, 100_000] {
            writable(&path).set_len(len).unwrap();
            assert!(refusal(&path).contains("truncated"), "{}", refusal(&path));
        }
    }
}

#[test]
fn either_fat_label_counts() {
    for (kind, in_boot_sector) in [(Kind::Fat12, 43), (Kind::Fat32, 71)] {
        if !kind.available() {
            return;
        }
        let machine = Machine::new();
        let path = machine.device("vdb", &[]);
        images::make_image(kind, "", &FILES, &path);
        assert!(machine.only_labels().is_empty());
        patch(&path, in_boot_sector, b"CIDATA     ");
        assert!(scan(machine.0.path())[0].has_label("cidata"));

        images::make_image(kind, "CIDATA", &FILES, &path);
        patch(&path, in_boot_sector, b"NO NAME    ");
        assert_eq!(machine.only_labels(), ["CIDATA"]);
    }
}

#[test]
fn the_joliet_label_counts() {
    let Some(seed) = Seed::new(Kind::Iso) else { return };
    patch(&seed.path, 16 * 2048 + 40, b"CDROM ");
    let machine = Machine::new();
    fs::copy(&seed.path, machine.device("sr0", &[])).unwrap();
    assert_eq!(machine.only_labels(), ["CDROM", "cidata"]);
}

#[test]
fn an_image_cut_after_its_label_is_still_listed() {
    for (kind, len) in
        [(Kind::Iso, 16 * 2048 + 72), (Kind::Udf, 50_000), (Kind::Fat16, 100), (Kind::Fat32, 100)]
    {
        let Some(seed) = Seed::new(kind) else { continue };
        writable(&seed.path).set_len(len).unwrap();
        let machine = Machine::new();
        fs::copy(&seed.path, machine.device("vdb", &[])).unwrap();
        assert_eq!(machine.only_labels(), ["cidata"]);
        assert!(refusal(&seed.path).starts_with(&format!("truncated at {len} of")));
    }
}

#[test]
fn only_devices_that_are_safe_to_read_are_listed_in_descending_order() {
    let Some(seed) = Seed::new(Kind::Iso) else { return };
    let machine = Machine::new();
    assert_eq!(scan(machine.0.path()), []);
    let devices = [
        ("vda1", "partition", "1"),
        ("vdb", "size", "720\n"),
        ("sr0", "size", "720\n"),
        ("hdc", "device/type", "5\n"),
        ("loop1", "loop/backing_file", "/seed.iso\n"),
        ("loop1p1", "partition", "1\n"),
        ("dm-0", "dm/suspended", "0\n"),
        // The rest are skipped.
        ("vdc", "size", "0\n"),
        ("ram0", "size", "720\n"),
        ("zram0", "size", "720\n"),
        ("fd0", "size", "8\n"),
        ("loop0", "size", "720\n"),
        ("nbd0", "size", "720\n"),
        ("dm-1", "dm/suspended", "1\n"),
        ("nvme0c0n1", "hidden", "1\n"),
        ("sda", "device/state", "offline\n"),
    ];
    for (name, attribute, value) in devices {
        fs::hard_link(&seed.path, machine.device(name, &[(attribute, value.as_bytes())])).unwrap();
    }
    machine.device("vdd", &[]);
    fs::write(machine.device("vde", &[]), [0; 70_000]).unwrap();
    nix::unistd::mkfifo(&machine.device("vdf", &[]), nix::sys::stat::Mode::S_IRWXU).unwrap();
    fs::write(machine.0.path().join("sys/class/block/xvda"), "").unwrap();
    fs::hard_link(&seed.path, machine.0.path().join("dev/xvda")).unwrap();

    let found = scan(machine.0.path());
    let names = |optical_only: bool| -> Vec<&str> {
        found.iter().filter(|device| device.optical || !optical_only).map(|device| &*device.name).collect()
    };
    assert_eq!(names(false), ["xvda", "vdb", "vda1", "sr0", "loop1p1", "loop1", "hdc", "dm-0"]);
    assert_eq!(names(true), ["sr0", "hdc"]);
    assert_eq!(found[0].path, machine.0.path().join("dev/xvda"));
}
