//! From power-on to SSH login in QEMU: with nothing to provision, with Firstlight and with cloud-init.

use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs};

use crate::harness::{Agent, Disc, Guest, Lab};
use crate::measure::{report, report_ratio};

const MAC: &str = "52:54:00:00:00:01";
const ADDRESS: &str = "192.0.2.10";
const USER: &str = "debian";
const HOSTNAME: &str = "web-1";

/// Neither agent does work that the floor is spared.
const USER_DATA: &str = "#cloud-config
ssh_genkeytypes: [ed25519, ecdsa]
growpart: {mode: 'off'}
resize_rootfs: false
";

const HOST_KEYS_UNIT: &str = "[Unit]
Before=ssh.service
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
    /// Those of its units that sshd waits for.
    units: &'static str,
    disk: PathBuf,
    boots: Vec<Boot>,
}

/// In seconds. All but `login` are by the guest's clock.
struct Boot {
    login: f64,
    sshd_ready: f64,
    in_units: f64,
    /// Leaves out `ExecStartPre=`, where the early stage waits for udev.
    in_programs: f64,
}

pub fn run() {
    let rounds: usize = env::var("ROUNDS").map_or(3, |text| text.parse().expect("ROUNDS is a number"));
    assert!(rounds > 0, "ROUNDS must be at least 1");
    let lab = Lab::enter_with(Agent::CloudInit);
    let mut guest = Guest::new(&lab);
    let peer = Contender::new("cloud-init", "cloud-init-local cloud-init", &mut guest);
    let ours = Contender::new(
        "Firstlight",
        "firstlight-early firstlight-online",
        guest.blank_disk(Agent::Firstlight),
    );
    let floor = Contender::new("floor", "host-keys", bake(&lab, guest.blank_disk(Agent::Firstlight)));
    guest.nic(MAC).kernel_argument("net.ifnames=0").disc(seed(&lab));

    println!("\nboot");
    let mut contenders = [floor, ours, peer];
    for round in 0..rounds {
        // Each takes its turn at going first.
        for turn in 0..contenders.len() {
            contenders[(round + turn) % contenders.len()].boot(&mut guest);
        }
    }
    let [floor, ours, peer] = contenders.map(|contender| contender.report());
    report_ratio("Firstlight adds, as a share of the floor", (ours - floor) / floor, 0.05);
    report_ratio("and of what cloud-init adds", (ours - floor) / (peer - floor), 0.1);
}

fn seed(lab: &Lab) -> Disc {
    let meta_data =
        format!("instance-id: first\nlocal-hostname: {HOSTNAME}\npublic-keys: [{}]\n", lab.public_key());
    let network_config = format!("version: 2\nethernets:\n  eth0: {{addresses: [{ADDRESS}/24]}}\n");
    Disc::iso(
        "cidata",
        &[("meta-data", &*meta_data), ("network-config", &network_config), ("user-data", USER_DATA)],
    )
}

/// Puts on the disk what the seed asks for, all but the host keys.
fn bake<'a, 'lab>(lab: &Lab, guest: &'a mut Guest<'lab>) -> &'a mut Guest<'lab> {
    let network = format!("[Match]\nName=eth0\n[Network]\nAddress={ADDRESS}/24\n");
    guest
        .file("/etc/hostname", HOSTNAME)
        .file("/etc/systemd/network/10-uplink.network", network)
        .file("/etc/systemd/system/host-keys.service", HOST_KEYS_UNIT)
        .file(&format!("/home/{USER}/.ssh/authorized_keys"), lab.public_key())
        .prepare(&format!("useradd --password '*' --shell /bin/bash {USER}; chown -R {USER}: /home/{USER}"))
        .prepare("rm /etc/ssh/ssh_host_*")
        .prepare(
            "systemctl --quiet disable firstlight-early.service; systemctl --quiet enable host-keys.service",
        )
}

impl Contender {
    fn new(name: &'static str, units: &'static str, guest: &mut Guest) -> Self {
        let disk = guest.finish_disk().disk().with_file_name(name);
        fs::copy(guest.disk(), &disk).unwrap();
        Self { name, units, disk, boots: Vec::new() }
    }

    fn boot(&mut self, guest: &mut Guest) {
        fs::copy(&self.disk, guest.disk()).unwrap();
        let start = Instant::now();
        guest.power_on().log_in(USER, ADDRESS);
        let login = start.elapsed().as_secs_f64();
        eprintln!("  {}: login after {login:.1} s", self.name);

        // One command, because each takes the emulator a while.
        let facts = guest.ssh(&format!(
            "uname -n; echo /etc/ssh/ssh_host_*_key; echo; systemctl show ssh {} -p Result \
             -p InactiveExitTimestampMonotonic,ExecMainStartTimestampMonotonic,ActiveEnterTimestampMonotonic",
            self.units
        ));
        let [outcome, sshd, units @ ..] = &facts.split("\n\n").collect::<Vec<_>>()[..] else {
            panic!("{facts}")
        };
        assert_eq!(
            *outcome,
            format!("{HOSTNAME}\n/etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key")
        );
        assert!(units.iter().all(|unit| unit.contains("Result=success")), "{facts}");
        let since = |event| units.iter().map(|unit| moment(unit, "ActiveEnter") - moment(unit, event)).sum();
        self.boots.push(Boot {
            login,
            sshd_ready: moment(sshd, "ActiveEnter"),
            in_units: since("InactiveExit"),
            in_programs: since("ExecMainStart"),
        });
        guest.cut_power();
    }

    /// Gives the median time to login.
    fn report(&self) -> f64 {
        let row = |what: &str, figure: fn(&Boot) -> f64| report(what, "s", self.boots.iter().map(figure));
        let login = row(&format!("{}: power-on to login", self.name), |boot| boot.login);
        row("  in the guest: sshd is ready", |boot| boot.sshd_ready);
        row("  in the guest: its units before sshd", |boot| boot.in_units);
        if self.name == "Firstlight" {
            row("  the same without the wait for udev", |boot| boot.in_programs);
        }
        login
    }
}

/// Seconds after the guest's start, or 0 if the unit was skipped.
fn moment(properties: &str, event: &str) -> f64 {
    let prefix = format!("{event}TimestampMonotonic=");
    properties.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap().parse::<f64>().unwrap() / 1e6
}
