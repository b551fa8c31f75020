//! A healthy service, through `apply` and through Afterburn's flags.

use crate::clouds::{Cloud, SECRET, TOKEN};
use crate::scratch::{KEY_A, KEY_B};
use crate::vm::{AFTERBURN_KEYS, JOBS, start};

crate::for_each_cloud!(
    apply_needs_no_option,
    afterburns_flags_give_what_it_gives,
    cloud_inits_instance_is_taken_over
);

fn apply_needs_no_option(cloud: &'static Cloud) {
    let (vm, mock) = start(cloud);
    assert_eq!(vm.run(&["detect"]).out.trim(), cloud.name);
    assert_eq!(mock.server.connections(), 0);

    vm.apply().clean();
    vm.assert_provisioned_on(cloud);
    vm.run(&["fetch", "--json", "-vv"]).clean().hides(TOKEN).hides(SECRET);

    let before = vm.stamps(&["etc", "root"]);
    vm.apply().clean();
    assert_eq!((vm.stamps(&["etc", "root"]), &vm.status()["first_boot"]), (before, &false.into()));
    mock.assert_no_credentials_were_asked_for();
}

fn afterburns_flags_give_what_it_gives(cloud: &'static Cloud) {
    let (vm, mock) = start(cloud);
    vm.run(&[&["--provider", cloud.name], &JOBS[..]].concat()).exits(0);

    assert_eq!(vm.lines("attributes"), cloud.attribute_lines());
    assert_eq!(vm.has("name").then(|| vm.read("name")), cloud.hostname.map(|name| format!("{name}\n")));
    assert_eq!(vm.lines(AFTERBURN_KEYS), [KEY_B, KEY_A]);
    assert!(mock.requests("GET").iter().all(|request| request.to.port() != 8080));
}

fn cloud_inits_instance_is_taken_over(cloud: &'static Cloud) {
    let (vm, _mock) = start(cloud);
    vm.put("var/lib/cloud/data/instance-id", cloud.id)
        .put(&format!("var/lib/cloud/instances/{}/boot-finished", cloud.id), "");
    vm.apply().exits(0).says("cloud-init has provisioned this instance already");
    assert!(!vm.has("etc/mine"));
}
