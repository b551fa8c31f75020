//! The emulated machine. It has no vsock device and no network but its taps.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::disc::Disc;
use super::host::Daemon;

const KERNEL_ARGUMENTS: &str = concat!(
    "console=ttyS0 panic=-1 quiet systemd.show_status=1 TERM=dumb",
    // A busy host must not make units time out.
    " systemd.default_timeout_start_sec=400",
    // These spare the emulator work that proves nothing here.
    " mitigations=off cryptomgr.notests no_timer_check",
);

#[derive(Default)]
pub struct Hardware {
    pub discs: Vec<Disc>,
    pub nics: Vec<Nic>,
    pub smbios: Vec<String>,
    pub kernel_arguments: Vec<String>,
    /// The guest's clock then advances a nanosecond for each instruction, whatever the host's speed.
    pub counts_instructions: bool,
    /// Each write and flush of the root disk takes this long, as on a cloud's network disk.
    pub disk_latency: Option<Duration>,
}

pub struct Nic {
    pub tap: String,
    pub mac: String,
}

impl Nic {
    pub fn netdev(&self) -> String {
        format!("tap,id={0},ifname={0},script=no,downscript=no", self.tap)
    }

    /// 802.3ad bonds take only members that report a speed and full duplex.
    pub fn device(&self) -> String {
        let Self { tap, mac } = self;
        format!("virtio-net-pci,id=nic-{tap},netdev={tap},mac={mac},speed=1000,duplex=full,romfile=")
    }
}

/// Runs one command of QEMU's human monitor, and gives what it prints.
pub fn monitor(socket: &Path, command: &str) -> String {
    let socket = UnixStream::connect(socket).unwrap();
    let command = json!({"execute": "human-monitor-command", "arguments": {"command-line": command}});
    writeln!(&socket, "{}{command}", json!({"execute": "qmp_capabilities"})).unwrap();
    let messages = serde_json::Deserializer::from_reader(&socket).into_iter::<Value>().map(Result::unwrap);
    let reply = messages.filter(|it| it.get("return").or(it.get("error")).is_some()).nth(1).unwrap();
    reply["return"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned()
}

impl Hardware {
    fn root_disk(&self, disk: &Path) -> String {
        let Some(latency) = self.disk_latency else {
            return format!("file={},format=qcow2,if=virtio,cache=unsafe", disk.display());
        };
        // Only QEMU's null disk can be slow, so it mirrors the real one, from which all is read.
        format!(
            "if=virtio,driver=quorum,vote-threshold=1,read-pattern=fifo,\
             children.0.driver=qcow2,children.0.file.filename={},children.0.cache.no-flush=on,\
             children.1.driver=null-co,children.1.size=4G,children.1.latency-ns={}",
            disk.display(),
            latency.as_nanos()
        )
    }

    pub fn power_on(
        &self,
        kernel: &Path,
        disk: &Path,
        initrd: &Path,
        console: &Path,
        monitor: &Path,
    ) -> Daemon {
        let mut options = vec![
            ("-accel", "tcg".to_owned()),
            ("-machine", "pc,vmport=on".to_owned()),
            ("-m", "512".to_owned()),
            ("-display", "none".to_owned()),
            ("-serial", format!("file:{}", console.display())),
            ("-qmp", format!("unix:{},server=on,wait=off", monitor.display())),
            ("-kernel", kernel.display().to_string()),
            ("-initrd", initrd.display().to_string()),
            ("-append", format!("{KERNEL_ARGUMENTS} {}", self.kernel_arguments.join(" "))),
            ("-drive", self.root_disk(disk)),
            ("-device", "virtio-rng-pci".to_owned()),
        ];
        options.extend(self.counts_instructions.then(|| ("-icount", "shift=0,sleep=on".to_owned())));
        options.extend(self.discs.iter().map(|disc| ("-drive", disc.drive_option())));
        options.extend(self.discs.iter().flat_map(Disc::devices).map(|it| ("-device", (*it).to_owned())));
        options.extend(self.smbios.iter().map(|entry| ("-smbios", entry.clone())));
        options
            .extend(self.nics.iter().flat_map(|nic| [("-netdev", nic.netdev()), ("-device", nic.device())]));
        let arguments = options.iter().flat_map(|(name, value)| [*name, value]);
        Daemon::spawn("qemu-system-x86_64", arguments.chain(["-nodefaults", "-no-reboot"]))
    }
}
