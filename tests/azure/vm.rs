//! A scratch machine with Azure's DMI strings, beside a running fabric.

use std::fs::{self, File};
use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use crate::fabric::ovf::Ovf;
use crate::fabric::{ADDRESSES, ASSET_TAG, Cloud, Fabric, MAC, SWAPPED_VM_ID};
use crate::images::{Kind, make_image};
use crate::namespace::{in_namespace, ip};
use crate::scratch::{KEY_A, Ran, Scratch};
use crate::tools;

/// For runs that must end on their own. Only a hung one gets this far.
pub const PATIENT: &str = "--timeout=60s";
/// For runs that must wait until the deadline.
pub const BRIEF: &str = "--timeout=2s";

pub const KVP_POOL: &str = "var/lib/hyperv/.kvp_pool_1";

/// Runs `test` in a namespace whose `lo` holds the fabric's addresses.
pub fn lab(test: impl FnOnce()) {
    if tools::available(&["genisoimage", "useradd", "ssh-keygen"]) {
        in_namespace(|| {
            hold_fabric_addresses();
            test();
        });
    }
}

pub fn hold_fabric_addresses() {
    for address in ADDRESSES {
        ip(&format!("address add {address}/32 dev lo"));
    }
}

/// Runs `test` on a healthy Azure whose IMDS gives [`KEY_A`].
pub fn on_azure(test: impl FnOnce(&Vm)) {
    lab(|| test(&Vm::azure()));
}

/// The disc that goes with [`Vm::azure`], but for the host name.
pub fn usual_disc() -> Ovf {
    Ovf::linux("disc-name", "ops").with("DisableSshPasswordAuthentication", "true").key(KEY_A)
}

pub struct Vm {
    scratch: Scratch,
    pub fabric: Fabric,
}

impl Deref for Vm {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Vm {
    pub fn azure() -> Self {
        Self::on(Cloud::azure(&[KEY_A]))
    }

    pub fn on(cloud: Cloud) -> Self {
        Self::beside(Fabric::start(cloud))
    }

    /// A generation 1 machine with one NIC, no disc and no lease.
    pub fn beside(fabric: Fabric) -> Self {
        let vm = Self { scratch: Scratch::new(), fabric };
        vm.dmi("chassis_asset_tag", ASSET_TAG).dmi("product_uuid", SWAPPED_VM_ID);
        vm.put("etc/ssh/sshd_config", "Include /etc/ssh/sshd_config.d/*.conf\n");
        vm.driven_nic("eth0", MAC, "hv_netvsc").fact("sys/class/net/eth0/ifindex", "2\n");
        vm
    }

    pub fn driven_nic(&self, name: &str, mac: &str, driver: &str) -> &Self {
        self.nic(name, mac);
        let device = self.machine.join("sys/class/net").join(name).join("device");
        fs::create_dir(&device).unwrap();
        symlink(format!("../../../../bus/drivers/{driver}"), device.join("driver")).unwrap();
        self
    }

    pub fn disc(&self, ovf: &Ovf) -> &Self {
        self.disc_of(Kind::Udf, &[("ovf-env.xml", ovf.xml().as_bytes())])
    }

    /// Inserts a disc, which the fabric withdraws at the first report.
    pub fn disc_of(&self, kind: Kind, files: &[(&str, &[u8])]) -> &Self {
        let drive = self.device("sr0");
        make_image(kind, "rd_rdfe_stable.160202-1748", files, &drive);
        self.fabric.cloud().on_report = Box::new(move |_| fs::write(&drive, "").unwrap());
        self
    }

    pub fn apply(&self) -> Ran {
        self.run(&["apply", PATIENT])
    }

    /// Starts a run that goes on beside the test.
    pub fn start(&self, arguments: &[&str]) -> Running {
        Running(
            self.command().args(arguments).stderr(File::create(self.path("log")).unwrap()).spawn().unwrap(),
        )
    }

    /// Waits until the run that [`Self::start`] began has logged this.
    pub fn wait_for_log(&self, text: &str) {
        self.wait_until(text, || fs::read_to_string(self.path("log")).unwrap().contains(text));
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn() -> bool) {
        let hung = Instant::now() + Duration::from_secs(90);
        while !holds() {
            assert!(Instant::now() < hung, "no {what}:\n{}", fs::read_to_string(self.path("log")).unwrap());
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn kvp_report(&self) -> String {
        let pool = fs::read(self.root.join(KVP_POOL)).unwrap();
        assert_eq!(pool.len() % 2560, 0);
        let text = |field: &[u8]| String::from_utf8_lossy(field).trim_end_matches('\0').to_owned();
        let record = pool.chunks(2560).rfind(|record| text(&record[..512]) == "PROVISIONING_REPORT");
        text(&record.unwrap()[512..])
    }

    pub fn hostname(&self) -> String {
        self.read("etc/hostname").trim_end().to_owned()
    }

    pub fn network_text(&self) -> String {
        self.texts("etc/systemd/network").into_values().collect()
    }

    /// The keys of `ops`, less their comments.
    pub fn keys(&self) -> Vec<String> {
        keys_in(&self.read("home/ops/.ssh/authorized_keys"))
    }

    #[track_caller]
    pub fn assert_ready(&self) {
        assert_eq!(self.fabric.states(), ["Ready"], "{:?}", self.fabric.order());
    }

    #[track_caller]
    pub fn assert_provisioned(&self, hostname: &str, key: &str) {
        assert_eq!(self.hostname(), hostname);
        assert_eq!(self.keys(), [key]);
        self.assert_ready();
    }
}

/// Dropping it cuts the power.
pub struct Running(Child);

impl Running {
    pub fn goes_on(&mut self) -> bool {
        self.0.try_wait().unwrap().is_none()
    }

    pub fn exit_code(mut self) -> Option<i32> {
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub fn keys_in(file: &str) -> Vec<String> {
    let lines = file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" ")).collect()
}
