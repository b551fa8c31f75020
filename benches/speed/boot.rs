//! From power-on to sshd in QEMU: with nothing to provision, with Firstlight and with cloud-init.

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, fs};

use crate::azure_lab::{self, ADDRESS};
use crate::fabric::ovf::Ovf;
use crate::fabric::{ASSET_TAG, MAC, SWAPPED_VM_ID};
use crate::harness::{Agent, Disc, Guest, Lab};
use crate::measure::{report, report_mean};

const USER: &str = "ops";
const HOSTNAME: &str = "web-1";

/// Neither agent does work that the floor is spared.
const USER_DATA: &str = "#cloud-config
user: ops
ssh_genkeytypes: [ed25519, ecdsa]
growpart: {mode: 'off'}
resize_rootfs: false
";

const HOST_KEYS_UNIT: &str = "[Unit]
Before=ssh.service
ConditionPathExists=!/etc/ssh/ssh_host_ed25519_key
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=ssh-keygen -q -N '' -t ed25519 -f /etc/ssh/ssh_host_ed25519_key
ExecStart=ssh-keygen -q -N '' -t ecdsa -f /etc/ssh/ssh_host_ecdsa_key
[Install]
WantedBy=multi-user.target
";

struct Contender {
    name: &'static str,
    disk: PathBuf,
    first_boots: Vec<Boot>,
    later_boots: Vec<Boot>,
}

struct Boot {
    /// Seconds on the host's clock.
    login: f64,
    /// These are milliseconds on the guest's.
    sshd: f64,
    reachable: f64,
}

pub fn run() {
    let rounds: usize = env::var("ROUNDS").map_or(3, |text| text.parse().expect("ROUNDS is a number"));
    assert!(rounds > 0, "ROUNDS must be at least 1");
    let cases = env::var("CASES").unwrap_or("seed,seed-disk,slow-disk,azure,cloud-init".into());
    let lab = Lab::enter_with(Agent::CloudInit);
    let (_fabric, _dhcp) = (azure_lab::fabric(&lab), azure_lab::dhcp(&lab, ADDRESS));
    let mut guest = Guest::new(&lab);
    for case in cases.split(',') {
        println!("\nboot: {case}");
        guest.remove_nics().hardware = Default::default();
        let is_azure = case == "azure";
        let addressing = if is_azure { "DHCP=ipv4".to_owned() } else { format!("Address={ADDRESS}/24") };
        let floor = Contender::new("floor", bake(&lab, guest.blank_disk(Agent::Firstlight), &addressing));
        let (name, agent) = if case == "cloud-init" {
            ("cloud-init", Agent::CloudInit)
        } else {
            ("Firstlight", Agent::Firstlight)
        };
        let no_growth = "growpart: {mode: 'off'}\nresize_rootfs: false\n";
        let other =
            Contender::new(name, guest.blank_disk(agent).file("/etc/cloud/cloud.cfg.d/bench.cfg", no_growth));
        guest.nic(MAC).kernel_argument("net.ifnames=0").hardware.counts_instructions = true;
        guest.hardware.disk_latency = (case == "slow-disk").then_some(Duration::from_millis(5));
        if is_azure {
            let ovf = Ovf::linux(HOSTNAME, USER).with("DisableSshPasswordAuthentication", "true");
            guest.dmi("chassis_asset_tag", ASSET_TAG).dmi("product_uuid", SWAPPED_VM_ID);
            guest.disc(Disc::udf("rd_rdfe_stable", &[("ovf-env.xml", ovf.xml())]));
        } else {
            guest.disc(seed(&lab, case == "seed-disk"));
        }
        let mut contenders = [floor, other];
        // Each takes its turn at going first.
        for turn in (0..rounds).flat_map(|round| [round % 2, (round + 1) % 2]) {
            contenders[turn].boot(&mut guest, case.starts_with("seed"));
        }
        let [floor, other] = &contenders;
        compare("first boot", (floor.name, &floor.first_boots), (other.name, &other.first_boots), 2.0);
        if !floor.later_boots.is_empty() {
            compare("later boot", (floor.name, &floor.later_boots), (other.name, &other.later_boots), 0.5);
        }
    }
}

fn compare(what: &str, floor: (&str, &[Boot]), other: (&str, &[Boot]), target: f64) {
    for (name, boots) in [floor, other] {
        report(&format!("{what}, {name}: sshd is ready"), "ms", boots.iter().map(|boot| boot.sshd));
        report("  and the NIC has its address", "ms", boots.iter().map(|boot| boot.reachable));
        report("  login, by the host's clock", "s", boots.iter().map(|boot| boot.login));
    }
    let report_added = |what: &str, moment: fn(&Boot) -> f64| {
        let rounds = floor.1.iter().zip(other.1);
        let percents: Vec<f64> =
            rounds.map(|(floor, other)| (moment(other) / moment(floor) - 1.0) * 100.0).collect();
        report_mean(what, &percents, target);
    };
    report_added("percent added until sshd", |boot| boot.sshd);
    report_added("percent added until both", |boot| boot.reachable);
}

/// On a virtio disk, whose driver the initrd has loaded, or else on an IDE CD, whose driver udev loads last.
fn seed(lab: &Lab, is_on_a_disk: bool) -> Disc {
    let meta_data =
        format!("instance-id: first\nlocal-hostname: {HOSTNAME}\npublic-keys: [{}]\n", lab.public_key());
    let network_config = format!("version: 2\nethernets:\n  eth0: {{addresses: [{ADDRESS}/24]}}\n");
    let files = [("meta-data", &*meta_data), ("network-config", &network_config), ("user-data", USER_DATA)];
    if is_on_a_disk { Disc::vfat("CIDATA", &files) } else { Disc::iso("cidata", &files) }
}

/// Puts on the disk what the seed asks for, all but the host keys.
fn bake<'a, 'lab>(lab: &Lab, guest: &'a mut Guest<'lab>, addressing: &str) -> &'a mut Guest<'lab> {
    guest
        .file("/etc/hostname", HOSTNAME)
        .file(
            "/etc/systemd/network/10-uplink.network",
            format!("[Match]\nName=eth0\n[Network]\n{addressing}\n"),
        )
        .file("/etc/systemd/system/host-keys.service", HOST_KEYS_UNIT)
        .file("/etc/sudoers.d/user", format!("{USER} ALL=(ALL) NOPASSWD:ALL\n"))
        .file(&format!("/home/{USER}/.ssh/authorized_keys"), lab.public_key())
        .prepare(&format!("useradd --password '*' --shell /bin/bash {USER}; chown -R {USER}: /home/{USER}"))
        .prepare("rm /etc/ssh/ssh_host_*")
        .prepare(
            "systemctl --quiet disable firstlight-early.service; systemctl --quiet enable host-keys.service",
        )
}

impl Contender {
    fn new(name: &'static str, guest: &mut Guest) -> Self {
        let disk = guest.finish_disk().disk().with_file_name(name);
        fs::copy(guest.disk(), &disk).unwrap();
        Self { name, disk, first_boots: Vec::new(), later_boots: Vec::new() }
    }

    fn boot(&mut self, guest: &mut Guest, boots_again: bool) {
        fs::copy(&self.disk, guest.disk()).unwrap();
        self.first_boots.push(Boot::of(guest, self.name));
        self.later_boots.extend(boots_again.then(|| Boot::of(guest, self.name)));
    }
}

impl Boot {
    fn of(guest: &mut Guest, name: &str) -> Self {
        let start = Instant::now();
        guest.power_on().log_in(USER, ADDRESS);
        let login = start.elapsed().as_secs_f64();

        // One command, because each takes the emulator a while.
        let facts = guest.sudo(
            "uname -n; echo /etc/ssh/ssh_host_*_key; cat /run/firstlight/status.json 2>/dev/null || true
             journalctl --boot --output=short-monotonic --no-hostname _TRANSPORT=journal + _TRANSPORT=stdout
             (cd /sys/fs/cgroup; grep usage_usec cpu.stat */cpu.stat system.slice/*/cpu.stat)
             systemctl show --property=Id,CPUUsageNSec 'firstlight-*.service'; sync",
        );
        guest.cut_power();
        assert!(
            facts.starts_with(&format!(
                "{HOSTNAME}\n/etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key"
            )),
            "{facts}"
        );
        assert!(!facts.contains("Failed to start"), "{facts}");
        let moment = |event: &str| {
            let line = facts.lines().find(|line| line.contains(event))?;
            Some(line.strip_prefix('[')?.split(']').next()?.trim().parse::<f64>().ok()? * 1000.0)
        };
        let sshd = moment("Started ssh.service").expect(&facts);
        let address = moment("eth0: DHCPv4 address").or(moment("eth0: Gained carrier")).expect(&facts);
        eprintln!("  {name}: sshd at {sshd:.0} ms, an address at {address:.0} ms, login after {login:.1} s");
        if env::var_os("TIMELINE").is_some() {
            eprintln!("{facts}");
        }
        Self { login, sshd, reachable: sshd.max(address) }
    }
}
