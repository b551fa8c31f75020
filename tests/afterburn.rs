//! The real Afterburn and ours against the same mocks, so that somebody else's client checks those too.
//! Its drives have to be mounted, so they are compared in a guest: see `tests/boot/on_clouds.rs`.

#[path = "support/mod.rs"]
mod support;
use support::*;

use std::collections::BTreeSet;
use std::fs;

use clouds::Cloud;
use fabric::Fabric;
use scratch::{KEY_A, Ran, Scratch};

const FILES: [&str; 3] = ["attributes", "name", "root/.ssh/authorized_keys.d/afterburn"];

/// The lines of each file, which is then removed.
fn take_files(vm: &Scratch) -> [Option<BTreeSet<String>>; 3] {
    FILES.map(|file| {
        let lines = vm.has(file).then(|| vm.read(file).lines().map(|line| line.trim().to_owned()).collect());
        let _ = fs::remove_file(vm.root.join(file));
        lines
    })
}

fn compare(cloud: &'static Cloud) {
    let mock = cloud.serve(KEY_A);
    let vm = cloud.machine(&mock);
    afterburn::show_it(&vm, "root", "root");
    let jobs = [("--attributes", FILES[0]), ("--hostname", FILES[1])]
        .map(|(flag, file)| format!("{flag}={}", vm.root.join(file).display()));
    let [theirs, ours] = [afterburn::command(&vm), vm.command()].map(|mut command| {
        mock.server.clear_log();
        Ran::of(command.args(["--provider", cloud.name, "--ssh-keys=root", "--check-in"]).args(&jobs))
            .exits(0);
        let reports = [mock.requests("PATCH"), mock.requests("POST")].concat();
        (take_files(&vm), Vec::from_iter(reports.into_iter().map(|request| (request.target, request.body))))
    });
    assert_eq!(ours, theirs, "{}", cloud.name);
    assert_eq!(theirs.0[0], Some(cloud.attribute_lines().into_iter().collect()));
}

#[test]
fn every_service_gives_the_same_attributes_name_keys_and_check_in() {
    assert!(tools::available(&["afterburn"]), "run this through `make test-afterburn`");
    namespace::in_namespace(|| clouds::ALL.into_iter().filter(|cloud| cloud.name != "lxd").for_each(compare));
}

#[test]
fn azure_gives_the_same_ignition_fragment_for_the_name() {
    assert!(tools::available(&["afterburn"]), "run this through `make test-afterburn`");
    namespace::in_namespace(|| {
        fabric::ADDRESSES
            .iter()
            .for_each(|address| _ = namespace::ip(&format!("address add {address}/32 dev lo")));
        let (vm, _fabric) = (Scratch::new(), Fabric::start(fabric::Cloud::azure(&[KEY_A])));
        afterburn::show_it(vm.fact("run/systemd/netif/leases/1", "OPTION_245=a83f8110\n"), "root", "root");
        let [theirs, ours] = [afterburn::command(&vm), vm.command()].map(|mut command| {
            command.args([
                "render-ignition",
                "--provider=azure",
                "--disable-user-fragment",
                "--render-ignition-dir",
            ]);
            Ran::of(command.arg(&vm.root)).exits(0);
            // We prefer the computer's name to the resource's.
            serde_json::from_str::<serde_json::Value>(&vm.read("hostname.ign").replace("resource", "imds"))
                .unwrap()
        });
        assert_eq!(ours, theirs);
    });
}
