//! NoCloud seeds on a local volume.

use crate::harness::host::Daemon;
use crate::harness::{Agent, Disc, Guest, Identity, Lab, NetworkManager};

const MAC: &str = "52:54:00:00:00:01";
const ADDRESS: &str = "192.0.2.10";

/// Any rewrite, even with the same bytes, changes the inode or its change time.
const LIST_FILES: &str = r"find /etc /home -printf '%p %i %C@\n' | sort";

fn seed(lab: &Lab, instance_id: &str, more_nic_settings: &str) -> [(&'static str, String); 3] {
    let key = lab.public_key();
    let meta_data = format!("instance-id: {instance_id}\nlocal-hostname: web-1\npublic-keys: [{key}]\n");
    let network_config = format!(
        "version: 2
ethernets:
  uplink:
    match: {{macaddress: '{MAC}'}}
    addresses: [{ADDRESS}/24]
    routes: [{{to: default, via: 192.0.2.1}}]
    {more_nic_settings}
"
    );
    [("meta-data", meta_data), ("network-config", network_config), ("user-data", "#cloud-config\n".into())]
}

#[track_caller]
fn assert_done(guest: &Guest, instance_id: &str, first_boot: bool) {
    let status = guest.status();
    assert_eq!(status["status"], "done", "{status:#}");
    assert_eq!(status["platform"], "nocloud");
    assert_eq!(status["instance_id"], instance_id);
    assert_eq!(status["first_boot"], first_boot);
}

#[test]
fn iso_seed_lasts_until_the_instance_id_changes() {
    lasts_until_the_instance_id_changes(Agent::Firstlight, NetworkManager::Networkd);
}

pub fn lasts_until_the_instance_id_changes(agent: Agent, manager: NetworkManager) {
    let lab = Lab::enter_with(agent);
    let mut guest = Guest::new(&lab);
    guest.network_manager(manager);
    guest.prepare("find /etc/ssh -name '*_key.pub' -exec cat {} + >/var/baked-host-keys");
    guest.nic(MAC).disc(Disc::iso("cidata", &seed(&lab, "first", ""))).boot("debian", ADDRESS);

    assert_done(&guest, "first", true);
    let first = Identity::of(&guest);
    assert_eq!(first.hostname, "web-1");
    assert_eq!(first.nics[MAC].addresses, ["192.0.2.10/24"]);
    assert!(guest.ssh("ip route show default").starts_with("default via 192.0.2.1 "));
    let baked = guest.ssh("cat /var/baked-host-keys");
    assert!(first.host_keys.iter().all(|key| !baked.contains(key)), "a host key of the image is left");
    let network_online = guest.ssh("systemctl show --value -p ActiveState network-online.target");
    // In a whole image, other units want it.
    assert!(network_online == "inactive" || agent.is_on_13(), "a local seed made boot wait for the network");

    let before = guest.sudo(LIST_FILES);
    guest.sudo("firstlight apply");
    let after = guest.sudo(LIST_FILES);
    let changed: Vec<_> = after.lines().filter(|line| !before.contains(line)).collect();
    assert!(before == after, "a second apply changed {changed:#?}");

    guest.shut_down().remove_discs().boot("debian", ADDRESS);
    assert_done(&guest, "first", false);
    assert_eq!(Identity::of(&guest), first);

    guest.shut_down().disc(Disc::iso("cidata", &seed(&lab, "second", ""))).boot("debian", ADDRESS);
    assert_done(&guest, "second", true);
    let second = Identity::of(&guest);
    assert!(second.host_keys.iter().all(|key| !first.host_keys.contains(key)), "an old host key is left");
}

#[test]
fn ext4_seed_is_mounted_and_renames_the_nic() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    guest.nic(MAC).disc(Disc::ext4("cidata", &seed(&lab, "first", "set-name: wan0"))).boot("debian", ADDRESS);

    assert_done(&guest, "first", true);
    let first = Identity::of(&guest);
    assert_eq!(first.nics[MAC].name, "wan0");
    assert!(!guest.ssh("cat /proc/mounts").contains("/dev/vdb"), "the seed is still mounted");

    guest.shut_down().remove_discs().boot("debian", ADDRESS);
    assert_eq!(Identity::of(&guest), first);
}

#[test]
fn a_clone_of_a_cleaned_template_is_reached_by_dhcp() {
    const CLONE_MAC: &str = "52:54:00:00:00:02";
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    guest.nic(MAC).disc(Disc::iso("cidata", &seed(&lab, "template", ""))).boot("debian", ADDRESS);
    let template = Identity::of(&guest);
    guest.sudo("firstlight clean");

    let options = format!(
        "--keep-in-foreground --conf-file=/dev/null --pid-file= --user=root --port=0 --no-ping --leasefile-ro
         --dhcp-range=192.0.2.77,static,255.255.255.0 --dhcp-host={CLONE_MAC},192.0.2.77"
    );
    let _dnsmasq = Daemon::spawn("dnsmasq", options.split_whitespace());
    let [meta_data, _, user_data] = seed(&lab, "clone", "");
    guest.shut_down().remove_discs().remove_nics().nic(CLONE_MAC);
    guest.disc(Disc::iso("cidata", &[meta_data, user_data])).boot("debian", "192.0.2.77");

    assert_done(&guest, "clone", true);
    let clone = Identity::of(&guest);
    assert_eq!(clone.nics[CLONE_MAC].addresses, ["192.0.2.77/24"]);
    assert!(clone.host_keys.iter().all(|key| !template.host_keys.contains(key)));
    assert!(!guest.sudo("cat /etc/systemd/network/*").contains(ADDRESS));
}
