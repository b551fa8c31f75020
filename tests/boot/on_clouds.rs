//! Clouds, each with its DMI strings and a mock on the lab's bridge.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use crate::clouds::{self, Cloud, MAC, Mock, SECOND_MAC, drives};
use crate::harness::host::{Daemon, wait_for};
use crate::harness::{Agent, Guest, Lab};
use crate::tools;

const ADDRESS: &str = "192.0.2.10";

pub fn on<'lab>(lab: &'lab Lab, cloud: &'static Cloud) -> (Guest<'lab>, Mock) {
    let mut guest = Guest::new(lab);
    cloud.evidence.iter().for_each(|(field, value)| _ = guest.dmi(field, value));
    guest.dmi("product_uuid", clouds::UUID).nic(MAC);
    lab.run("ip address add 198.51.100.1/24 dev br0");
    (guest, cloud.serve(&lab.public_key()))
}

pub fn dhcp() -> Daemon {
    let options = format!(
        "--keep-in-foreground --conf-file=/dev/null --pid-file= --user=root --port=0 --no-ping --leasefile-ro
         --dhcp-range={ADDRESS},static,255.255.255.0 --dhcp-host={MAC},{ADDRESS}
         --dhcp-range=198.51.100.10,static,255.255.255.0 --dhcp-host={SECOND_MAC},198.51.100.10"
    );
    Daemon::spawn("dnsmasq", options.split_whitespace())
}

/// Before the system's own network, and then over it.
fn assert_read_early_and_again_later(guest: &mut Guest, cloud: &Cloud, mock: &Mock) {
    for is_first_boot in [true, false] {
        mock.server.clear_log();
        let status = guest.boot("debian", ADDRESS).status();
        assert_eq!(
            [&status["status"], &status["platform"], &status["instance_id"]],
            ["done", cloud.name, cloud.id],
            "{status:#}"
        );
        assert_eq!(
            (&status["first_boot"], guest.sudo("uname -n; cat /etc/mine")),
            (&is_first_boot.into(), "web-1\nhunter2".into())
        );
        let mut fetches = status["steps"].as_array().unwrap().iter().filter(|step| step["name"] == "fetch");
        assert_eq!(
            fetches.next_back().unwrap()["stage"],
            if is_first_boot { "early" } else { "online" },
            "{status:#}"
        );
        assert!(!mock.requests("GET").is_empty() && !guest.ssh("ip -4 address").contains("/32"));
        if is_first_boot {
            guest.shut_down();
        }
    }
}

#[test]
fn aws_with_two_nics_answers_on_each_of_its_addresses() {
    let lab = Lab::enter();
    let ((mut guest, mock), _dhcp) = (on(&lab, &clouds::AWS), dhcp());
    assert_read_early_and_again_later(guest.nic(SECOND_MAC), &clouds::AWS, &mock);

    guest.ssh("ping -c1 -w60 -I 192.0.2.11 192.0.2.1; ping -c1 -w60 -I 198.51.100.10 169.254.169.254");
    assert!(guest.ssh("ip route get 203.0.113.1 from 198.51.100.10").contains("via 198.51.100.1 "));
    assert!(guest.ssh("ip route get 203.0.113.1").contains("via 192.0.2.1 "));
}

#[test]
fn digitalocean_needs_no_dhcp_server() {
    // Its name servers need systemd-resolved.
    let lab = Lab::enter_with(Agent::FirstlightOn13);
    let (mut guest, mock) = on(&lab, &clouds::DIGITALOCEAN);
    lab.run("ip route add 169.254.0.0/16 dev br0");
    assert_read_early_and_again_later(guest.nic(SECOND_MAC), &clouds::DIGITALOCEAN, &mock);

    assert_eq!(guest.ssh("ls /sys/class/net"), "eth0\neth1\nlo");
    guest.ssh("ping -c1 -w60 2001:db8::1; ping -c1 -w60 198.51.100.1");
}

/// Afterburn mounts them, which takes a kernel of our own.
#[test]
fn the_real_afterburn_finds_nothing_on_a_drive_that_we_do_not() {
    assert!(tools::available(&["afterburn"]), "run `make afterburn` first");
    let lab = Lab::enter();
    let (mut guest, _mock) = on(&lab, &clouds::DIGITALOCEAN);
    lab.run("ip route add 169.254.0.0/16 dev br0");
    guest
        .nic(SECOND_MAC)
        .file("/afterburn", std::fs::read(tools::command("afterburn").get_program()).unwrap());
    for (index, drive) in drives::ALL.iter().enumerate() {
        drive.make(&lab.dir().join("drive"));
        lab.run("gzip -f drive");
        guest.file(&format!("/drives/{index}.gz"), std::fs::read(lab.dir().join("drive.gz")).unwrap());
    }
    guest.prepare("chmod +x /afterburn").boot("debian", ADDRESS);

    for (index, drive) in drives::ALL.iter().enumerate() {
        guest.sudo(&format!(
            "gunzip /drives/{index}.gz; losetup -r /dev/loop0 /drives/{index}; udevadm settle"
        ));
        let [theirs, ours] = ["/afterburn", "firstlight"].map(|program| {
            guest.sudo(&format!(
                "rm -rf /tmp/out /root/.ssh; mkdir /tmp/out
                 {program} --provider {} --attributes /tmp/out/attributes --hostname /tmp/out/name --ssh-keys root >&2
                 sort /tmp/out/*; echo keys:; cat /root/.ssh/authorized_keys.d/afterburn 2>/dev/null || true",
                drive.name
            ))
        });
        assert!(
            ours.starts_with(theirs.trim()) && ours.ends_with(crate::scratch::KEY_A),
            "{}:\n{ours}\n{theirs}",
            drive.name
        );
        guest.sudo("umount /dev/loop0 2>/dev/null || true; losetup -d /dev/loop0; udevadm settle");
    }
}

#[test]
fn a_hot_plugged_nic_is_configured_and_nothing_else_runs() {
    const LISTING: &str = "/2021-01-03/meta-data/network/interfaces/macs";
    let lab = Lab::enter();
    let ((mut guest, mock), _dhcp) = (on(&lab, &clouds::AWS), dhcp());
    mock.edit(LISTING, &format!("{SECOND_MAC}/\n"), "");
    guest.boot("debian", ADDRESS).sudo("rm /etc/mine");
    assert!(!guest.console().contains("firstlight-hotplug"));

    mock.edit(LISTING, MAC, &format!("{MAC}/\n{SECOND_MAC}"));
    let plugged = Instant::now();
    guest.plug_nic(SECOND_MAC);
    let sshd = "198.51.100.10:22".parse().unwrap();
    wait_for("the new NIC", || TcpStream::connect_timeout(&sshd, Duration::from_millis(200)).is_ok());
    eprintln!("the new NIC answered after {:.1?}", plugged.elapsed());
    guest.ssh("while systemctl list-jobs | grep -q firstlight; do sleep 1; done; test ! -e /etc/mine; ! pidof firstlight");
    assert!(guest.ssh("ip route get 203.0.113.1 from 198.51.100.10").contains("table 101"));
    guest.check_units();
}
