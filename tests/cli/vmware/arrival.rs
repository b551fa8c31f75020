//! Guest Customization's package can come at any time, and is answered once.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use sha_crypt::{PasswordVerifier, ShaCrypt};

use super::*;
use crate::http::{Reply, Server};
use crate::scratch::AUTHORIZED_KEYS;

const WAITING: &str = "to hand over cust.cfg";
const PREREQUISITES: [&str; 2] =
    ["usr/bin/cloud-init", "usr/lib/x86_64-linux-gnu/open-vm-tools/plugins/vmsvc/libdeployPkgPlugin.so"];
const ANSWERED: [&str; 4] = ["4 0", "4 103@1", "4 104@1", "5 0"];

impl Vm {
    fn expecting_a_package() -> Self {
        let vm = Self::new();
        PREREQUISITES.iter().for_each(|path| _ = vm.put(path, ""));
        vm.put("etc/cloud/cloud.cfg", "datasource: {VMware: {vmware_cust_file_max_wait: 0}}\n");
        vm
    }

    fn waits(&self, command: &str) -> bool {
        self.run(&Vec::from_iter(command.split(' '))).err.contains(WAITING)
    }

    fn customize(&self, settings: &str) -> &Self {
        self.hand_over("nics.txt", "1").hand_over("cust.cfg", settings)
    }

    /// What `firstlight-vmware.path` starts.
    #[track_caller]
    fn path_unit(&self) -> &Self {
        self.run(&["apply", "--stage=online"]).clean();
        self.later_stages()
    }

    /// Gives the user-data an `#include` of a key, which is out of reach until the NICs are reconnected.
    fn include_a_key(&self) -> Server {
        let requests = self.path("host/requests");
        let server = Server::start(&["127.0.0.1:0"], move |_| {
            if fs::read_to_string(&requests).unwrap().contains("state 4 103") {
                Reply::ok(format!("#cloud-config\nssh_authorized_keys: [{KEY_A}]\n"))
            } else {
                Reply::status(404)
            }
        });
        self.set("userdata", format!("#include\nhttp://{}/keys\n", server.address()));
        server
    }
}

#[test]
fn during_the_wait_whatever_else_was_found() {
    let vm = Vm::expecting_a_package();
    vm.put("etc/cloud/cloud.cfg", "");
    vm.set("ovfEnv", cloud_director("stale", "192.0.2.99"));
    let mut run = vm.command().args(["apply", "--stage=early"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(run.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains(WAITING)));
    vm.customize(&cust_cfg("web1", "192.0.2.10"));
    assert!(run.wait().unwrap().success());
    vm.assert_is("web1", "192.0.2.10");
    assert_eq!(vm.states(), ANSWERED);
}

#[test]
fn after_any_stage_of_a_first_or_a_later_boot() {
    let stages = ["early", "online", "final"];
    for (done, is_first_boot) in (1..=3).flat_map(|done| [(done, true), (done, false)]) {
        let vm = Vm::new();
        vm.set("ovfEnv", cloud_director("stale", "192.0.2.99"));
        if !is_first_boot {
            vm.customize(&cust_cfg("old", "192.0.2.98")).boot().restart();
        }
        stages[..done].iter().for_each(|stage| _ = vm.run(&["apply", "--stage", stage]).clean());
        vm.customize(&cust_cfg("web1", "192.0.2.10"));
        if done < 3 {
            vm.later_stages()
        } else {
            vm.path_unit()
        };
        vm.assert_is("web1", "192.0.2.10");
        assert_eq!(vm.states(), ANSWERED);
        assert_eq!(vm.get("local-ipv4").unwrap(), "192.0.2.10");
        let status = vm.status();
        assert_eq!((&status["status"], &status["first_boot"]), (&"done".into(), &is_first_boot.into()));
        vm.restart().boot().assert_is("web1", "192.0.2.10");
    }
}

#[test]
fn after_a_boot_that_found_no_data() {
    let vm = Vm::expecting_a_package();
    vm.run(&["apply", "--stage=early"]).exits(3);
    vm.customize(&cust_cfg("web1", "192.0.2.10")).path_unit().assert_is("web1", "192.0.2.10");
    assert_eq!(vm.states(), ANSWERED);
    assert_eq!(vm.status()["first_boot"], true);
}

#[test]
fn the_nics_come_before_an_include_and_the_answer_after_the_password() {
    for is_late in [false, true] {
        let vm = Vm::new();
        let _server = vm.include_a_key();
        let settings = cust_cfg("web1", "192.0.2.10") + &format!("[PASSWORD]\n-PASS = {}\n", base64(SECRET));
        if !is_late {
            vm.customize(&settings);
        }
        vm.run(&["apply", "--stage=early"]).clean();
        assert!(!vm.states().contains(&"5 0".into()), "the password is not set yet");
        if is_late {
            vm.customize(&settings);
        }
        vm.later_stages();
        assert!(vm.read(AUTHORIZED_KEYS).contains(KEY_A));
        ShaCrypt::default().verify_password(SECRET.as_bytes(), vm.root_entry()[1].as_str()).unwrap();
        assert_eq!(vm.states(), ["4 0", "4 103@1", "4 104@1", "4 0", "5 0"]);
        assert!(!vm.has_package());
    }
}

#[test]
fn wait_on_network_does_not_bring_a_second_answer() {
    let vm = Vm::new();
    vm.set("metadata", "wait-on-network: {ipv4: true}").customize(&cust_cfg("web1", "192.0.2.10")).boot();
    vm.provision().clean();
    assert_eq!(vm.states(), ANSWERED);
}

#[test]
fn a_machine_waits_once_until_it_is_cleaned_or_cloned() {
    for user_data in ["", USER_DATA] {
        let vm = Vm::expecting_a_package();
        vm.set("userdata", user_data);
        let waits_once = || {
            assert!(vm.restart().waits("apply --stage=early"));
            assert!(!vm.waits("apply --stage=online"));
            assert!(!vm.restart().waits("apply"));
        };
        waits_once();
        vm.run(&["clean"]).clean();
        waits_once();
        // With no data the clone is no new instance, so it looks like a clone on every boot.
        vm.unset("userdata").dmi("product_uuid", CLONE_UUID);
        waits_once();
    }
}

#[test]
fn the_wait_needs_only_the_plugin_and_cloud_init() {
    for path in PREREQUISITES {
        let vm = Vm::expecting_a_package();
        fs::remove_file(vm.root.join(path)).unwrap();
        assert!(!vm.waits("apply"), "{path}");
    }
    let vm = Vm::expecting_a_package();
    for command in ["fetch", "apply --dry-run", "exp rd-network-kargs --provider=vmware --default-value=x"] {
        assert!(!vm.waits(command), "{command}");
    }
    vm.put("etc/cloud/cloud.cfg.d/99-off.cfg", "disable_vmware_customization: true\n");
    assert!(vm.set("metadata", network("192.0.2.10")).waits("apply"));
}
