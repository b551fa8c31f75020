//! `phone_home`, which is NoCloud's check-in.

use crate::chami::field;
use crate::http::Reply;
use crate::node::{PATIENT, at_first, current, node, node_and_server, running_node_and_server};
use crate::tools;

#[test]
fn the_call_holds_the_new_host_keys() {
    if !tools::available(&["ssh-keygen"]) {
        return;
    }
    let (node, chami) = running_node_and_server();
    node.configure("host_key_types: [ed25519]").put("etc/ssh/sshd_config", "").apply().exits(0);
    let call = &chami.calls()[0];
    assert_eq!(call.header("content-type"), Some("application/x-www-form-urlencoded"));
    assert_eq!(
        field(call, "pub_key_ed25519").unwrap().trim(),
        node.read("etc/ssh/ssh_host_ed25519_key.pub").trim()
    );
    assert_eq!(field(call, "instance_id").unwrap(), "i-00010000");
    assert_eq!(field(call, "pub_key_rsa").unwrap(), "N/A");
}

#[test]
fn a_local_seed_posts_only_the_fields_that_it_names() {
    let (node, chami) = (node(), current());
    let url = chami.url("/cloud-init/phone-home/$INSTANCE_ID");
    let user_data = format!("#cloud-config\nphone_home: {{url: '{url}', post: [hostname, fqdn]}}\n");
    let meta_data = "instance-id: a/b\nlocal-hostname: web1.example.org\n";
    let seed = node.seed(&[("meta-data", meta_data), ("user-data", &user_data)]);
    node.runs_itself().run(&["apply", "--dry-run", "--seed", &seed]).clean();
    assert_eq!(chami.server.connections(), 0);
    node.run(&["apply", PATIENT, "--seed", &seed]).clean();
    let call = &chami.calls()[0];
    assert_eq!(
        (call.path(), call.body.as_str()),
        ("/cloud-init/phone-home/a%2Fb", "hostname=web1&fqdn=web1.example.org")
    );
}

#[test]
fn the_call_gives_the_name_that_the_machine_has() {
    for (setting, name) in [("hostname: mine", "mine"), ("preserve_hostname: true", "baked")] {
        let (node, chami) = running_node_and_server();
        chami.set_fault(at_first("user-data", vec![Reply::ok(format!("#cloud-config\n{setting}\n"))]));
        node.put("etc/hostname", "baked\n").apply().clean();
        assert_eq!([node.hostname(), field(&chami.calls()[0], "hostname").unwrap()], [name; 2]);
    }
}

#[test]
fn a_busy_server_is_called_again() {
    let (node, chami) = running_node_and_server();
    chami.set_fault(at_first("phone-home", vec![Reply::status(500), Reply::cut()]));
    node.apply().clean();
    assert_eq!(chami.statuses("i-00010000/"), [500, 0, 200]);
}

#[test]
fn a_refused_call_costs_nothing_else_and_is_made_on_the_next_boot() {
    let (node, chami) = running_node_and_server();
    chami.set_fault(at_first("phone-home", vec![Reply::status(400)]));
    node.apply().exits(1).says("400");
    node.assert_provisioned();
    node.reboot().apply().clean();
    assert_eq!(chami.statuses("i-00010000/"), [400, 200]);
}

#[test]
fn check_in_posts_from_the_stored_user_data() {
    let (node, chami) = running_node_and_server();
    node.apply().clean();
    chami.server.clear_log();
    node.run(&["check-in", PATIENT]).clean();
    assert_eq!((chami.server.log().len(), chami.calls().len()), (1, 1));
}

#[test]
fn the_call_waits_for_every_include() {
    let (node, chami) = running_node_and_server();
    chami.set_fault(at_first("slurm.yaml", vec![Reply::status(403)]));
    node.apply().exits(1);
    assert_eq!(chami.calls().len(), 0);
    node.reboot().apply().clean();
    assert_eq!(chami.calls().len(), 1);
}

#[test]
fn another_root_leaves_the_call_to_its_own_boot() {
    let (node, chami) = node_and_server();
    node.apply().clean();
    assert_eq!(chami.calls().len(), 0);
    node.reboot().runs_itself().apply().clean();
    assert_eq!(chami.calls().len(), 1);
}
