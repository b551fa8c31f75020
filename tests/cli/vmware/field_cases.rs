//! Inputs that broke other agents.

use super::*;

#[test]
fn metadata_may_be_yaml_or_json() {
    for document in
        ["instance-id: vm-7\nlocal-hostname: web7\n", r#"{"instance-id":"vm-7","local-hostname":"web7"}"#]
    {
        let vm = Vm::new();
        vm.set("metadata", document);
        assert_eq!([vm.fetched("instance_id"), vm.fetched("hostname")], ["vm-7", "web7"]);
    }
}

#[test]
fn the_network_section_may_be_encoded_on_its_own() {
    let section = r#"{"version":2,"ethernets":{"ens192":{"addresses":["192.0.2.14/24"]}}}"#;
    for (encoding, value) in
        [("base64", base64(section)), ("gzip+base64", base64(gzip(section))), ("", section.to_owned())]
    {
        let vm = Vm::new();
        vm.set("metadata", format!("instance-id: vm-8\nnetwork.encoding: {encoding}\nnetwork: '{value}'\n"));
        vm.boot().assert_network(&["Name=ens192", "Address=192.0.2.14/24"]);
    }
}

#[test]
fn a_stray_key_under_network_costs_only_itself() {
    let vm = Vm::new();
    let document = "instance-id: vm-10
network:
  version: 2
  ethernets:
    ens192: {addresses: [192.0.2.20/24], gateway4: 192.0.2.1}
  routes:
    - {to: 198.51.100.7, via: 192.0.2.2, metric: 50}
";
    let ran = vm.set("metadata", document).provision().exits(0).says("network.routes");
    assert_eq!(ran.err.matches("warning: ").count(), 1, "{}", ran.err);
    vm.assert_network(&["Address=192.0.2.20/24", "Gateway=192.0.2.1"]);
    assert!(!vm.network_text().contains("198.51.100.7"));
    assert_eq!(vm.status()["status"], "degraded");
}

#[test]
fn a_full_name_that_a_command_set_does_not_shrink() {
    let vm = Vm::new();
    vm.set("metadata", "instance-id: vm-11\nlocal-hostname: node11\n").boot();
    assert_eq!(vm.read("etc/hostname"), "node11\n");
    vm.put("etc/hostname", "node11.example.org\n");
    assert_eq!(vm.restart().boot().read("etc/hostname"), "node11.example.org\n");
}
