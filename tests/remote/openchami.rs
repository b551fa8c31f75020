//! OpenCHAMI's two shapes, and its changing instance ids.

use crate::chami::{Cluster, MAC, OpenChami, Shape, XNAME, field};
use crate::http::Reply;
use crate::node::{node, node_and_server};
use crate::scratch::{KEY_A, Scratch};

#[track_caller]
fn assert_phoned_home_last_and_once(node: &Scratch, chami: &OpenChami, requests: usize) {
    let log = chami.server.log();
    assert_eq!(log.len(), requests, "{log:#?}");
    let last = &log[requests - 1].request;
    assert_eq!((last.method.as_str(), field(last, "hostname").as_deref()), ("POST", Some("de0001")));
    node.reboot().apply().clean();
    assert_eq!(node.status()["first_boot"], false);
    assert_eq!(chami.calls().len(), 1);
}

#[test]
fn current_shape_provisions_the_node() {
    let (node, chami) = node_and_server();
    node.runs_itself().apply().clean();
    node.assert_provisioned();
    assert_eq!([&node.status()["status"], &node.status()["instance_id"]], ["done", "i-00010000"]);
    assert_eq!(chami.statuses("network-config"), [404]);
    assert_eq!(chami.calls()[0].path(), "/cloud-init/phone-home/i-00010000/");
    assert_phoned_home_last_and_once(&node, &chami, 7);
}

#[test]
fn old_shape_provisions_the_node_with_or_without_an_identifier() {
    for identifier in ["", "/__mac__", &format!("/{XNAME}/")] {
        let (node, chami) = (node(), OpenChami::start(Cluster::new(Shape::Old, KEY_A)));
        node.runs_itself()
            .nic("eth0", MAC)
            .boots_from(&chami.url(&format!("/cloud-init{identifier}")))
            .apply()
            .clean();
        node.assert_provisioned();
        assert_phoned_home_last_and_once(&node, &chami, 5);
    }
}

#[test]
fn old_shape_gives_its_group_values_to_templates_and_may_be_empty() {
    let (node, chami) = (node(), OpenChami::start(Cluster::new(Shape::Old, KEY_A)));
    let template = "## template: jinja\n#cloud-config
write_files: [{path: /etc/syslog, content: '{{ ds.meta_data.groups.compute.data.syslog_aggregator }}'}]";
    chami.set_fault(move |request| request.path().ends_with("user-data").then(|| Reply::ok(template)));
    node.boots_from(&chami.url("/cloud-init")).apply().clean();
    assert_eq!(node.read("etc/syslog"), "10.0.0.9");

    chami.set_fault(|request| match request.path().rsplit('/').next()? {
        "user-data" => Some(Reply::ok("#cloud-config\n{}\n")),
        "meta-data" | "vendor-data" => Some(Reply::ok("{}\n")),
        _ => None,
    });
    crate::node::node().boots_from(&chami.url("/cloud-init")).apply().clean();
}

#[test]
fn a_node_in_no_group_is_named_without_a_warning() {
    let (node, chami) = node_and_server();
    chami.cluster().groups.clear();
    node.apply().clean();
    assert_eq!(node.hostname(), "de0001");
}

#[test]
fn a_changing_id_is_a_new_instance_on_every_boot() {
    let (node, chami) = node_and_server();
    node.runs_itself();
    chami.cluster().changing_ids = true;
    node.apply().clean();
    node.reboot().apply().clean();
    assert_eq!(node.status()["first_boot"], true);
    assert_eq!(chami.calls().len(), 2);
}

#[test]
fn a_pinned_identity_lasts_until_the_disk_is_in_another_machine() {
    let machines: [fn(&Scratch, u8) -> &Scratch; 2] = [
        |node, rank| node.dmi("product_uuid", &format!("4c4c4544-0000-4000-8000-00000000000{rank}")),
        |node, rank| {
            node.dmi("product_uuid", "00000000-0000-0000-0000-000000000000")
                .nic("eth0", &format!("02:00:00:00:00:0{rank}"))
        },
    ];
    for machine in machines {
        let (node, chami) = node_and_server();
        node.runs_itself();
        chami.cluster().changing_ids = true;
        machine(&node, 1).configure("identity: machine").apply().clean();
        let id = node.status()["instance_id"].clone();
        node.put("etc/groups/slurm", "edited").reboot().apply().clean();
        assert_eq!((&node.status()["instance_id"], &node.status()["first_boot"]), (&id, &false.into()));
        assert_eq!((node.read("etc/groups/slurm").as_str(), chami.calls().len()), ("edited", 1));

        machine(&node, 2).reboot().apply().clean();
        assert_eq!(node.status()["first_boot"], true);
        node.assert_provisioned();
    }
}

#[test]
fn pinning_a_provisioned_node_is_no_new_instance() {
    let (node, chami) = node_and_server();
    chami.cluster().changing_ids = true;
    node.nic("eth0", MAC).apply().clean();
    node.configure("identity: machine").reboot().apply().clean();
    assert_eq!(node.status()["first_boot"], false);
}

#[test]
fn a_pin_to_a_mac_outlasts_a_further_nic() {
    let (node, chami) = node_and_server();
    chami.cluster().changing_ids = true;
    node.nic("eth0", MAC).configure("identity: machine").apply().clean();
    node.nic("eth1", "02:00:00:00:00:01").reboot().apply().exits(0);
    assert_eq!(node.status()["first_boot"], false);
}

#[test]
fn an_unknown_address_is_explained_and_not_retried() {
    let (node, chami) = node_and_server();
    chami.set_fault(|_| Some(Reply::status(422)));
    node.apply().exits(1).says("422").says("the server does not know this address");
    assert_eq!(chami.statuses("meta-data"), [422]);
    assert!(!node.has("etc/hostname"));
}

#[test]
fn metadata_service_leaves_the_nic_that_the_node_booted_over() {
    let network = "version: 1
config:
- {type: physical, name: eth0, mac_address: '02:00:00:00:00:01', description: Management, subnets: [{type: static, address: 10.0.0.1/24}]}
- {type: physical, name: eth1, mac_address: '02:00:00:00:00:02', description: Storage, subnets: [{type: static, address: 10.1.0.1/24}]}";
    let (_server, origin) = crate::node::serve(&[
        ("/metadata-service/meta-data", "instance-id: x3000c1s7b53n0\nlocal-hostname: de0001"),
        ("/metadata-service/user-data", "#cloud-config"),
        ("/metadata-service/network-config", network),
    ]);
    // With a root on a disk, nothing would renew the initramfs's lease.
    for (root, file, is_spared) in [
        ("live:http://10.0.0.254/image", "other", true),
        ("/dev/sda", "net-eth0.conf", false),
        ("/dev/sda", "other", false),
    ] {
        let node = node();
        node.fact("proc/cmdline", format!("root={root} ip=dhcp ds=nocloud-net;s={origin}/metadata-service"));
        node.fact(&format!("run/{file}"), "")
            .nic("eth0", "02:00:00:00:00:01")
            .nic("eth1", "02:00:00:00:00:02");
        node.apply().clean();
        let written: String = node.texts("etc/systemd/network").into_values().collect();
        assert_eq!(
            (written.contains("10.0.0.1/24"), written.contains("10.1.0.1/24")),
            (!is_spared, true),
            "{root} {file}"
        );
        assert_eq!(node.status()["instance_id"], "x3000c1s7b53n0");
    }
}
