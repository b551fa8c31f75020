//! What each stage does about a seed on a server.

use crate::node::{META_DATA, PATIENT, node, node_and_server, serve};

#[test]
fn early_asks_nothing_online_fetches_and_final_phones_home() {
    let (node, chami) = node_and_server();
    node.runs_itself();
    assert_eq!(node.run(&["detect"]).clean().out, "nocloud\n");
    node.stage("early").clean();
    assert_eq!(chami.server.connections(), 0);
    assert!(node.has("run/firstlight/online-pending"));

    node.stage("online").clean();
    node.assert_provisioned();
    assert_eq!((chami.server.log().len(), chami.calls().len()), (6, 0));
    assert!(node.has("run/firstlight/final-pending"));

    node.stage("final").clean();
    assert_eq!((chami.server.log().len(), chami.calls().len()), (7, 1));
    assert_eq!(
        [&node.status()["status"], &node.status()["first_boot"]],
        [&"done".into(), &serde_json::json!(true)]
    );
}

#[test]
fn a_local_network_config_is_applied_early_and_outlasts_the_download() {
    let (node, (server, origin)) = (node(), serve(&[("/meta-data", META_DATA), ("/user-data", "")]));
    node.nic("eth0", "02:00:00:00:00:0a").configure("renderer: networkd");
    node.put("var/lib/cloud/seed/nocloud/meta-data", format!("seedfrom: {origin}/\n"));
    node.put(
        "var/lib/cloud/seed/nocloud/network-config",
        "version: 2\nethernets: {eth0: {addresses: [192.0.2.10/24]}}",
    );
    for is_first_boot in [true, false] {
        server.clear_log();
        node.reboot().stage("early").clean();
        let early = node.texts("etc/systemd/network");
        assert!(early.values().any(|text| text.contains("192.0.2.10/24")), "{early:?}");
        assert!(server.log().is_empty());

        node.stage("online").clean();
        assert_eq!((node.hostname().as_str(), node.texts("etc/systemd/network")), ("web1", early));
        assert_eq!(node.status()["instance_id"], "one");
        assert_eq!(node.status()["first_boot"], is_first_boot);
    }
}

#[test]
fn the_servers_network_config_replaces_the_dhcp_that_reached_it() {
    let network = "version: 2\nethernets: {eth0: {addresses: [192.0.2.10/24]}}";
    let (node, (_server, origin)) =
        (node(), serve(&[("/meta-data", META_DATA), ("/network-config", network)]));
    let files = || node.texts("etc/systemd/network").into_values().collect::<String>();
    node.nic("eth0", "02:00:00:00:00:0a")
        .configure("renderer: networkd")
        .boots_from(&origin)
        .stage("early")
        .clean();
    assert!(files().contains("DHCP="));
    node.stage("online").clean();
    let written = files();
    assert!(written.contains("192.0.2.10/24") && !written.contains("DHCP=ipv4"), "{written}");
    node.reboot().stage("early").clean();
    assert_eq!(files(), written);
}

#[test]
fn a_dry_run_fetches_but_neither_writes_nor_phones_home() {
    let (node, chami) = node_and_server();
    let before = node.stamps(&[""]);
    assert!(node.run(&["apply", "--dry-run", PATIENT]).clean().out.contains("/etc/groups/slurm"));
    assert_eq!((node.stamps(&[""]), chami.calls().len()), (before, 0));
}

#[test]
fn a_clone_gets_its_own_local_network_before_it_asks_the_server() {
    let (node, (_server, origin)) = (node(), serve(&[("/meta-data", META_DATA), ("/user-data", "")]));
    node.nic("eth0", "02:00:00:00:00:0a").configure("renderer: networkd");
    for (id, address) in [("parent", "192.0.2.10/24"), ("clone", "192.0.2.11/24")] {
        node.put("var/lib/cloud/seed/nocloud/meta-data", format!("instance-id: {id}\nseedfrom: {origin}/\n"));
        let network = format!("version: 2\nethernets: {{eth0: {{addresses: [{address}]}}}}");
        node.put("var/lib/cloud/seed/nocloud/network-config", network);
        node.reboot().stage("early").clean();
        let files = node.texts("etc/systemd/network").into_values().collect::<String>();
        assert!(files.contains(address), "{files}");
        node.stage("online").clean();
        assert_eq!(node.status()["instance_id"], id);
    }
}
