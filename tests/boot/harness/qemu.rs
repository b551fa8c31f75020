//! The emulated machine. It has no vsock device and no network but its taps.

use std::path::Path;

use super::disc::Disc;
use super::host::Daemon;
use super::image::Image;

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
}

pub struct Nic {
    pub tap: String,
    pub mac: String,
}

impl Hardware {
    pub fn power_on(&self, disk: &Path, initrd: &Path, console: &Path) -> Daemon {
        let mut options = vec![
            ("-accel", "tcg".to_owned()),
            ("-machine", "pc,vmport=on".to_owned()),
            ("-m", "512".to_owned()),
            ("-display", "none".to_owned()),
            ("-serial", format!("file:{}", console.display())),
            ("-kernel", Image::get().kernel.display().to_string()),
            ("-initrd", initrd.display().to_string()),
            ("-append", format!("{KERNEL_ARGUMENTS} {}", self.kernel_arguments.join(" "))),
            ("-drive", format!("file={},format=qcow2,if=virtio,cache=unsafe", disk.display())),
            ("-device", "virtio-rng-pci".to_owned()),
        ];
        options.extend(self.discs.iter().map(|disc| ("-drive", disc.drive_option())));
        options.extend(self.smbios.iter().map(|entry| ("-smbios", entry.clone())));
        for Nic { tap, mac } in &self.nics {
            options.push(("-netdev", format!("tap,id={tap},ifname={tap},script=no,downscript=no")));
            // 802.3ad bonds take only members that report a speed and full duplex.
            options.push((
                "-device",
                format!("virtio-net-pci,netdev={tap},mac={mac},speed=1000,duplex=full,romfile="),
            ));
        }
        let arguments = options.iter().flat_map(|(name, value)| [*name, value]);
        Daemon::spawn("qemu-system-x86_64", arguments.chain(["-nodefaults", "-no-reboot"]))
    }
}
