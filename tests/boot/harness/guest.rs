//! A virtual machine whose disk lasts from boot to boot.

use std::fs;
use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::disc::Disc;
use super::host::{Daemon, run, wait_for};
use super::image::{Agent, Image};
use super::lab::Lab;
use super::payload::{NetworkManager, Payload};
use super::qemu::{self, Hardware, Nic};
use super::ssh::Login;

const CONSOLE_LINES_ON_FAILURE: usize = 80;

pub struct Guest<'lab> {
    lab: &'lab Lab,
    pub hardware: Hardware,
    /// Taken by the first boot.
    payload: Option<Payload>,
    initrd: PathBuf,
    failing_units: Vec<String>,
    login: Option<Login>,
    qemu: Option<Daemon>,
}

/// Setting up. Hardware may also change between boots.
impl<'lab> Guest<'lab> {
    /// A blank Debian with the lab's agent installed and networkd enabled, and no NIC yet. One per lab.
    pub fn new(lab: &'lab Lab) -> Self {
        let mut guest = Self {
            lab,
            hardware: Hardware::default(),
            payload: None,
            initrd: Image::plain(lab.agent).initrd.clone(),
            failing_units: Vec::new(),
            login: None,
            qemu: None,
        };
        guest.blank_disk(lab.agent);
        guest
    }

    /// Starts again from that agent's image.
    pub fn blank_disk(&mut self, agent: Agent) -> &mut Self {
        self.lab.run("rm -rf payload");
        self.payload = Some(Payload::new(self.lab.dir(), agent));
        // Twice the image's size, which leaves the root partition room to grow.
        run(Command::new("qemu-img")
            .args(["create", "-f", "qcow2", "-F", "raw", "-b"])
            .args([&Image::of(agent).disk, &self.disk()])
            .arg("4G"));
        self
    }

    /// Fills the disk now, without starting its system, so that its first boot does nothing else.
    pub fn finish_disk(&mut self) -> &mut Self {
        self.prepare(
            "busybox mount -t ext4 -o remount,ro /dev/vda1 /; echo disk finished; busybox reboot -f",
        );
        self.power_on().wait_for_power_off();
        assert!(self.console().contains("disk finished"), "preparing the disk failed");
        self
    }

    /// Finishes the disk, and from then on boots through a dracut initramfs with Firstlight's module.
    pub fn dracut(&mut self) -> &mut Self {
        let initramfs = self.payload().make_initramfs();
        self.finish_disk().initrd = initramfs;
        self.kernel_argument("root=/dev/vda1 ro")
    }

    /// Adds a NIC on the lab's bridge.
    pub fn nic(&mut self, mac: &str) -> &mut Self {
        self.unbridged_nic(mac);
        self.lab.run(&format!("ip link set {} master br0", self.hardware.nics.last().unwrap().tap));
        self
    }

    /// Adds a NIC whose tap the scenario wires up itself. Taps are `tap0`, `tap1`, ... in order.
    pub fn unbridged_nic(&mut self, mac: &str) -> &mut Self {
        let tap = format!("tap{}", self.hardware.nics.len());
        self.lab.run(&format!("ip tuntap add {tap} mode tap; ip link set {tap} up"));
        self.hardware.nics.push(Nic { tap, mac: mac.to_owned() });
        self
    }

    pub fn disc(&mut self, disc: Disc) -> &mut Self {
        self.hardware.discs.push(disc);
        self
    }

    pub fn remove_nics(&mut self) -> &mut Self {
        for nic in self.hardware.nics.drain(..) {
            self.lab.run(&format!("ip link delete {}", nic.tap));
        }
        self
    }

    pub fn remove_discs(&mut self) -> &mut Self {
        self.hardware.discs.clear();
        self
    }

    /// Sets a DMI string, by its name in `/sys/class/dmi/id`.
    pub fn dmi(&mut self, name: &str, value: &str) -> &mut Self {
        let field = match name {
            "sys_vendor" => "type=1,manufacturer",
            "product_name" => "type=1,product",
            "product_serial" => "type=1,serial",
            "product_uuid" => "type=1,uuid",
            "chassis_asset_tag" => "type=3,asset",
            _ => panic!("no SMBIOS field is known for {name}"),
        };
        self.hardware.smbios.push(format!("{field}={}", value.replace(',', ",,")));
        self
    }

    pub fn kernel_argument(&mut self, argument: &str) -> &mut Self {
        self.hardware.kernel_arguments.push(argument.to_owned());
        self
    }

    pub fn network_manager(&mut self, manager: NetworkManager) -> &mut Self {
        self.payload().network_manager = manager;
        self
    }

    /// Puts a file on the disk before its first boot.
    pub fn file(&mut self, path: &str, content: impl AsRef<[u8]>) -> &mut Self {
        self.payload().add_file(path, content.as_ref());
        self
    }

    /// Runs a command in a chroot of the disk before its first boot, once the files are there.
    pub fn prepare(&mut self, command: &str) -> &mut Self {
        self.payload().commands.push(command.to_owned());
        self
    }

    /// From now on a boot passes only if this unit fails.
    pub fn expect_failure_of(&mut self, unit: &str) -> &mut Self {
        self.failing_units.push(unit.to_owned());
        self.failing_units.sort();
        self
    }

    pub fn expect_no_failure(&mut self) -> &mut Self {
        self.failing_units.clear();
        self
    }

    fn payload(&mut self) -> &mut Payload {
        self.payload.as_mut().expect("the disk can be prepared only before its first boot")
    }

    pub fn disk(&self) -> PathBuf {
        self.lab.dir().join("disk.qcow2")
    }

    fn console_path(&self) -> PathBuf {
        self.lab.dir().join("console.log")
    }

    fn monitor_path(&self) -> PathBuf {
        self.lab.dir().join("monitor")
    }
}

/// Changing hardware while it runs.
impl Guest<'_> {
    pub fn monitor(&self, command: &str) -> String {
        qemu::monitor(&self.monitor_path(), command)
    }

    /// Like [`Self::nic`]. Its name in the monitor is `nic-` and its tap's.
    pub fn plug_nic(&mut self, mac: &str) -> &mut Self {
        self.nic(mac);
        let nic = self.hardware.nics.last().unwrap();
        for command in [format!("netdev_add {}", nic.netdev()), format!("device_add {}", nic.device())] {
            assert_eq!(self.monitor(&command), "");
        }
        self
    }
}

/// Power.
impl Guest<'_> {
    /// Powers on, logs in with the lab's key, waits for the boot to end and checks its units.
    pub fn boot(&mut self, user: &str, address: &str) -> &mut Self {
        let start = Instant::now();
        self.power_on().log_in(user, address);
        eprintln!("logged in to {user}@{address} after {:.0?}", start.elapsed());
        self.check_units();
        self
    }

    pub fn power_on(&mut self) -> &mut Self {
        assert!(self.qemu.is_none(), "the guest is on already");
        let initrd = self.payload.take().map_or_else(|| self.initrd.clone(), Payload::into_initrd);
        fs::write(self.console_path(), "").unwrap();
        // The host must not go on sending to the NIC that held an address on the last boot.
        self.lab.run("ip neighbour flush all");
        self.qemu = Some(self.hardware.power_on(
            &Image::plain(self.lab.agent).kernel,
            &self.disk(),
            &initrd,
            &self.console_path(),
            &self.monitor_path(),
        ));
        self
    }

    pub fn shut_down(&mut self) -> &mut Self {
        // The connection may be gone before the exit status arrives.
        self.login().command("sudo systemctl poweroff").output().unwrap();
        self.wait_for_power_off()
    }

    /// A guest that reboots powers off too.
    pub fn wait_for_power_off(&mut self) -> &mut Self {
        wait_for("the guest to power off", || !self.is_on());
        self.cut_power()
    }

    /// Whatever the guest has not written to its disk is lost.
    pub fn cut_power(&mut self) -> &mut Self {
        self.login = None;
        self.qemu = None;
        self
    }

    pub fn wait_for_console(&mut self, text: &str) -> &mut Self {
        self.wait_while_on(&format!("{text:?} on the console"), |guest| guest.console().contains(text));
        self
    }

    /// Waits for sshd and logs in, but not for the end of the boot.
    pub fn log_in(&mut self, user: &str, address: &str) {
        let sshd = SocketAddr::new(address.parse().unwrap(), 22);
        self.wait_while_on(&format!("sshd at {address}"), |_| {
            TcpStream::connect_timeout(&sshd, Duration::from_secs(1)).is_ok()
        });
        // Until this unit has run, PAM turns away everyone but root.
        self.wait_for_console("Finished systemd-user-sessions.service");
        // One attempt: the account and its key must be there by the time sshd is.
        self.login = Login::open(self.lab.dir(), &self.lab.private_key(), &format!("{user}@{address}"));
        assert!(self.login.is_some(), "sshd at {address} refused {user}");
    }

    pub fn check_units(&self) {
        let failed = self.sudo(
            "systemctl is-system-running --wait >/dev/null || true
             systemctl list-units --failed --plain --no-legend",
        );
        let failed: Vec<_> = failed.lines().filter_map(|line| line.split(' ').next()).collect();
        let warnings = self.sudo("journalctl --boot --priority=warning --output=cat");
        assert!(!warnings.contains("ordering cycle"), "units have an ordering cycle:\n{warnings}");
        assert_eq!(failed, self.failing_units, "failed units; the journal warns:\n{warnings}");
    }

    fn wait_while_on(&mut self, what: &str, happened: impl Fn(&Self) -> bool) {
        wait_for(what, || {
            assert!(self.is_on(), "the guest stopped before {what}");
            happened(self)
        });
    }

    fn is_on(&mut self) -> bool {
        self.qemu.as_mut().is_some_and(Daemon::is_running)
    }
}

/// Looking inside.
impl Guest<'_> {
    /// Runs a script that must succeed as the logged-in user, and returns its output.
    #[track_caller]
    pub fn ssh(&self, script: &str) -> String {
        self.login().run(&format!("set -e; {script}"))
    }

    /// Like [`Self::ssh`], as root.
    #[track_caller]
    pub fn sudo(&self, script: &str) -> String {
        self.ssh(&format!("sudo -n sh -ec '{}'", script.replace('\'', r"'\''")))
    }

    /// `firstlight status --json`, whatever its exit code.
    pub fn status(&self) -> Value {
        serde_json::from_str(&self.sudo("firstlight status --json || true")).unwrap()
    }

    /// The host key that sshd presented on this boot, as `TYPE BASE64`.
    pub fn host_key(&self) -> String {
        self.login().host_key()
    }

    /// This boot's serial console so far.
    pub fn console(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.console_path()).unwrap_or_default()).into_owned()
    }

    fn login(&self) -> &Login {
        self.login.as_ref().expect("the guest has not been booted")
    }
}

impl Drop for Guest<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let console = self.console();
            let lines: Vec<_> = console.lines().collect();
            let tail = &lines[lines.len().saturating_sub(CONSOLE_LINES_ON_FAILURE)..];
            eprintln!("---- end of the guest's console ----\n{}", tail.join("\n"));
        }
    }
}
