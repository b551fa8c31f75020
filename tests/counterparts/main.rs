//! Other people's programs as the source or the judge. Run by `make test-counterparts`.

#[path = "../support/mod.rs"]
mod support;
use support::*;

#[path = "../backends/inputs.rs"]
mod inputs;

use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, fs, thread};

use fabric::Fabric;
use namespace::{in_namespace, ip};
use scratch::{KEY_A, Ran, Scratch};

fn installed(program: &str) -> Command {
    let home = || PathBuf::from(env::var_os("HOME").unwrap()).join(".cache");
    let path =
        env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("firstlight").join(program);
    assert!(path.exists(), "run tests/counterparts/install first");
    Command::new(path)
}

fn openstack(job: &str) -> Command {
    let mut python = installed("openstack/bin/python");
    python.env("PYTHONWARNINGS", "ignore");
    python.args([concat!(env!("CARGO_MANIFEST_DIR"), "/tests/counterparts/openstack_itself.py"), job, KEY_A]);
    python
}

fn server() -> Scratch {
    let server = Scratch::new();
    server.nic("eth0", "52:54:00:00:00:01").nic("eth1", "52:54:00:00:00:02").put("root/.profile", "");
    server.put("etc/firstlight/config.d/test.yaml", "user: root\nhost_key_types: []");
    server
}

/// Gives the network files.
#[track_caller]
fn provision(server: &Scratch) -> String {
    let ran = server.run(&["apply"]).exits(0);
    // Ironic leaves a port group's mode out.
    assert!(
        ran.err.lines().all(|line| !line.contains("warning") || line.contains("has no mode")),
        "{}",
        ran.err
    );
    assert_eq!(server.status()["instance_id"], "7d0f3a52-1c4b-4e0e-9a51-0c5b6f1d2e3a");
    assert_eq!([server.read("etc/hostname"), server.read("etc/mine")], ["web-1\n", "given"]);
    assert!(server.read("root/.ssh/authorized_keys").contains(KEY_A));
    let network: String = server.texts("etc/systemd/network").into_values().collect();
    for line in ["Address=192.0.2.10/24", "Gateway=192.0.2.1", "DNS=192.0.2.53", "MTUBytes=1450"] {
        assert!(network.contains(line), "no {line} in {network}");
    }
    network
}

#[test]
fn novas_drive() {
    in_namespace(|| {
        let server = server();
        tools::run(openstack("nova-drive").arg(server.device("sr0")));
        provision(&server);
        assert_eq!(server.read("etc/injected"), "by Nova");
    });
}

#[test]
fn ironics_drive_with_a_port_group() {
    in_namespace(|| {
        let server = server();
        tools::run(openstack("ironic-drive").arg(server.device("sda2")));
        assert_eq!(provision(&server).matches("Bond=bond0").count(), 2);
    });
}

struct Service(Child);

impl Drop for Service {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn novas_service_as_openstack_and_as_ec2() {
    in_namespace(|| {
        ip("address add 169.254.169.254/32 dev lo");
        let mut nova = Service(openstack("nova-service").spawn().unwrap());
        while TcpStream::connect("169.254.169.254:80").is_err() {
            assert!(nova.0.try_wait().unwrap().is_none(), "Nova did not start");
            thread::sleep(Duration::from_millis(100));
        }
        let (own, look_alike) = (server(), server());
        provision(own.dmi("product_name", "OpenStack Nova"));
        assert_eq!(own.read("etc/injected"), "by Nova");

        look_alike.dmi("sys_vendor", "e24cloud").run(&["apply"]).clean();
        assert_eq!(
            [&look_alike.status()["platform"], &look_alike.status()["instance_id"]],
            ["aws", "i-00000001"]
        );
        assert!(look_alike.read("root/.ssh/authorized_keys").contains(KEY_A) && look_alike.has("etc/mine"));
    });
}

/// `gc` checks a state and turns it into NetworkManager's profiles, and touches no link.
#[test]
fn nmstatectl_accepts_each_network() {
    in_namespace(|| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (mut refused, mut tried) = (Vec::new(), 0);
        for (name, network) in inputs::networks() {
            for state in inputs::render("nmstate", &network).iter().filter(|it| it.path.ends_with(".yml")) {
                fs::write(&file, &state.contents).unwrap();
                let ran = Ran::of(installed("tools/bin/nmstatectl").arg("gc").arg(file.path()));
                refused.extend((ran.code != 0).then(|| format!("{name}: {}", ran.err)));
                tried += 1;
            }
        }
        assert!(tried > 0 && refused.is_empty(), "of {tried}: {refused:#?}");
    });
}

#[test]
fn ignition_validates_both_fragments() {
    in_namespace(|| {
        fabric::ADDRESSES.iter().for_each(|address| _ = ip(&format!("address add {address}/32 dev lo")));
        let (vm, _fabric) = (Scratch::new(), Fabric::start(fabric::Cloud::azure(&[KEY_A])));
        vm.run(&["render-ignition", "--provider=azure", "--render-ignition-dir=/"]).exits(0);
        for fragment in ["hostname.ign", "user.ign"] {
            let ran = Ran::of(installed("tools/bin/ignition-validate").arg(vm.root.join(fragment))).exits(0);
            assert_eq!(ran.out + &ran.err, "");
        }
    });
}
