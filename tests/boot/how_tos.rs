//! The how-tos of the manual, with their own text, from an image that has cloud-init.

use std::fs;

use crate::harness::{Agent, Disc, Guest, Lab};
use crate::packages::build_packages;
use crate::user_data::{self, ADDRESS, MAC};

fn block_with(words: &str) -> &'static str {
    let mut blocks = include_str!("../../docs/how-to.md").split("```").skip(1).step_by(2);
    blocks.find(|block| block.contains(words)).unwrap().split_once('\n').unwrap().1
}

/// What the `qm set` line puts on the drive.
fn proxmox_drive(lab: &Lab) -> Disc {
    let user_data = format!(
        "#cloud-config\nhostname: web1\nmanage_etc_hosts: true\nfqdn: web1\nuser: ops\nssh_authorized_keys:\n  - {}\n\
         chpasswd:\n  expire: False\nusers:\n  - default\nruncmd: [sleep 3, touch /var/provisioned]\n",
        lab.public_key()
    );
    let network = format!(
        "version: 1\nconfig:\n    - type: physical\n      name: eth0\n      mac_address: '{MAC}'\n      subnets:\n      \
         - type: static\n        address: '{ADDRESS}'\n        netmask: '255.255.255.0'\n        gateway: '192.0.2.1'\n"
    );
    let meta_data = "instance-id: 3b1f0c6c2f0a4a6d9e0c7d5b8a1e4f2d6c9b0a37\n".to_owned();
    Disc::iso("cidata", &[("meta-data", meta_data), ("user-data", user_data), ("network-config", network)])
}

#[test]
fn a_packer_build_becomes_a_proxmox_clone_with_a_service_and_then_a_trial_vm() {
    let packages = build_packages();
    let lab = Lab::enter_with(Agent::CloudInit);
    let mut guest = Guest::new(&lab);
    for name in ["main.deb", "compat.deb"] {
        guest.file(&format!("/srv/debs/{name}"), fs::read(packages.path().join(name)).unwrap());
    }
    guest.file("/etc/systemd/system/my.service", block_with("After=firstlight.target"));
    guest.file("/usr/local/bin/my-service", "#!/bin/sh\ntest -e /var/provisioned && exec sleep infinity\n");
    let for_the_build = "#cloud-config\nlocale: C.UTF-8\nssh_authorized_keys: [@OWNER_KEY@]\n";
    guest.nic(MAC).disc(user_data::seed(&lab, "", for_the_build, "")).boot("debian", ADDRESS);
    let said = guest.sudo(&format!(
        "exec 2>&1; cp -r /srv/debs /tmp; chmod +x /usr/local/bin/my-service; systemctl enable my\n{}",
        block_with("clean --machine-id")
    ));
    assert!(said.contains("stays in the image: debian, with the key SHA256:"), "{said}");
    let builders_key = guest.host_key();

    guest.shut_down().remove_discs().disc(proxmox_drive(&lab)).boot("ops", ADDRESS);
    guest.wait_for_console("s into the boot: done");
    assert_eq!(guest.ssh("uname -n; systemctl is-active my multi-user.target"), "web1\nactive\nactive");
    assert_ne!(guest.host_key(), builders_key);
    assert_eq!(guest.ssh("cat /etc/machine-id").len(), 32);
    guest.sudo("firstlight clean");

    let steps = block_with("genisoimage").replace("~/.ssh/id_ed25519.pub", "owner.pub");
    lab.run(&steps.replace("firstlight", env!("CARGO_BIN_EXE_firstlight")));
    let _dhcp = user_data::serve_dhcp();
    guest.shut_down().remove_discs().disc(Disc::cd(&lab.dir().join("seed.iso"))).boot("me", ADDRESS);
    guest.wait_for_console(&format!("up): {ADDRESS}/24")).wait_for_console("s into the boot: done");
    assert_eq!(guest.ssh("uname -n; systemctl is-active my"), "try\nactive");
}
