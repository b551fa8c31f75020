//! Makes new network files take effect on the running system, in this boot.

use crate::config::Context;
use crate::network::render::File;
use crate::plan::Action;
use crate::system::network_backend::{IFUPDOWN, NETWORK_MANAGER, NETWORK_SCRIPTS, NETWORKD, WICKED};
use crate::system::units::{is_active, is_enabled};
use crate::system::{Root, selinux};

/// What must happen while the old files are still there.
pub fn before(root: &Root, renderer: &str) -> Vec<Action> {
    // ifupdown can undo only what its files say now.
    let needed = renderer == "ifupdown" && is_active(root, IFUPDOWN);
    needed.then(|| Action::attempt(&["ifdown", "--all", "--exclude=lo"])).into_iter().collect()
}

/// What makes the backend read the new files. One that has yet to start needs nothing.
pub fn after(root: &Root, renderer: &str, files: &[File]) -> Vec<Action> {
    let mut actions = Vec::new();
    // udev met the NICs before these files existed. Renames are done through netlink, which can swap names.
    let tunes = |file: &File| {
        file.path.ends_with(".link")
            && ["WakeOnLan=", "Offload="].iter().any(|key| file.contents.contains(key))
    };
    if files.iter().any(tunes) {
        actions.push(Action::attempt(&["udevadm", "control", "--reload"]));
        actions.push(Action::attempt(&["udevadm", "trigger", "--action=add", "--subsystem-match=net"]));
    }
    // networkd's drop-in for them is read only from the next boot on.
    for nic in files.iter().filter_map(|file| {
        file.path.strip_prefix("/etc/wpa_supplicant/wpa_supplicant-")?.strip_suffix(".conf")
    }) {
        actions.push(Action::attempt(&[
            "systemctl",
            "--no-block",
            "restart",
            &format!("wpa_supplicant@{nic}.service"),
        ]));
    }
    let active = |unit: &str| is_active(root, unit);
    match renderer {
        "networkd" if active(NETWORKD) => actions.push(reload_networkd(root)),
        "netplan" if active(NETWORKD) || active(NETWORK_MANAGER) => {
            actions.push(Action::run(&["netplan", "apply"]))
        }
        // Its generator ran before there was anything to generate, so it has not asked for networkd either.
        "netplan" => {
            actions.push(Action::run(&["netplan", "generate"]));
            if !is_enabled(root, NETWORKD) && !is_enabled(root, NETWORK_MANAGER) {
                actions.push(Action::run(&["systemctl", "--no-block", "start", NETWORKD]));
            }
        }
        "ifupdown" if active(IFUPDOWN) => actions.push(Action::run(&["systemctl", "restart", IFUPDOWN])),
        "wicked" if active(WICKED) => actions.push(Action::run(&["wicked", "ifreload", "all"])),
        "ifcfg" if active(NETWORK_SCRIPTS) => {
            actions.push(Action::run(&["systemctl", "restart", NETWORK_SCRIPTS]))
        }
        "networkmanager" | "ifcfg" if active(NETWORK_MANAGER) => actions.extend(network_manager(files)),
        "nmstate" if active(NETWORK_MANAGER) => {
            let states = files.iter().filter(|file| file.path.ends_with(".yml"));
            actions.extend(states.map(|file| Action::run(&["nmstatectl", "apply", &file.path])));
        }
        _ => {}
    }
    actions
}

/// As that, where the NICs that are working must not be interrupted.
pub fn new_nics(root: &Root, renderer: &str, new_files: &[File]) -> Vec<Action> {
    match renderer {
        "ifupdown" if is_active(root, IFUPDOWN) => vec![Action::run(&["ifup", "--all"])],
        "netplan" if is_active(root, NETWORKD) && !is_active(root, NETWORK_MANAGER) => {
            vec![Action::run(&["netplan", "generate"]), reload_networkd(root)]
        }
        _ => after(root, renderer, new_files),
    }
}

/// Debian's SELinux policy drops networkd's replies to a service, so there systemd is given a `job` instead.
/// That is not waited for, as it may in turn be waiting for the early unit.
fn ask_networkd<'a>(root: &Root, request: &[&'a str], job: &'a str) -> Vec<&'a str> {
    match selinux::confines(root) {
        true => vec!["systemctl", "--no-block", job, NETWORKD],
        false => [&["networkctl"], request].concat(),
    }
}

fn reload_networkd(root: &Root) -> Action {
    Action::run(&ask_networkd(root, &["reload"], "reload-or-restart"))
}

/// Has a running backend start DHCP afresh on the NIC with the default route. A renewal repeats the old name.
pub fn request_lease_again(Context { root, machine, .. }: &Context) -> Vec<Action> {
    let routes = machine.ipv4_routes();
    let route = routes.iter().find(|(_, to)| to.is_unspecified());
    let Some((nic, _)) = route.filter(|_| machine.is_real() && !machine.has_network_root()) else {
        return Vec::new();
    };
    if is_active(root, NETWORK_MANAGER) {
        vec![Action::attempt(&["nmcli", "--wait", "0", "device", "connect", nic])]
    } else if is_active(root, NETWORKD) {
        vec![Action::attempt(&ask_networkd(root, &["reconfigure", nic], "restart"))]
    } else if [IFUPDOWN, WICKED, NETWORK_SCRIPTS].iter().any(|unit| is_active(root, unit)) {
        vec![Action::attempt(&["ifdown", nic]), Action::attempt(&["ifup", nic])]
    } else {
        Vec::new()
    }
}

/// NetworkManager leaves a device on its present profile until it is told otherwise.
fn network_manager(files: &[File]) -> Vec<Action> {
    let has = |file: &File, starts: &[&str]| {
        file.contents.lines().any(|line| starts.iter().any(|start| line.starts_with(start)))
    };
    let mut profiles: Vec<&File> = files
        .iter()
        .filter(|file| file.path.ends_with(".nmconnection") || file.path.contains("/ifcfg-"))
        .filter(|file| !has(file, &["autoconnect=false", "ONBOOT=no"]))
        .collect();
    // Bringing a bond or a bridge up again lets go of its members, so they come after it.
    profiles.sort_by_key(|file| has(file, &["master=", "controller=", "MASTER=", "BRIDGE="]));
    let up =
        |file: &File| Action::attempt(&["nmcli", "--wait", "0", "connection", "up", "filename", &file.path]);
    [Action::run(&["nmcli", "connection", "reload"])]
        .into_iter()
        .chain(profiles.into_iter().map(up))
        .collect()
}
