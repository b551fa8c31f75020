//! OpenStack's metadata service, in a network namespace where a mock holds its addresses.

use std::fs;

use serde_json::json;

use crate::http::{Reply, Request, Server};
use crate::namespace::{in_namespace, ip};
use crate::node::{BRIEF, PATIENT, at_first, node, targets};
use crate::scratch::{KEY_A, Scratch};

const UUID: &str = "83679162-1378-4288-a2d4-70e13ec132aa";
const MAC: &str = "fa:16:3e:00:00:01";

fn meta_data() -> String {
    json!({"uuid": UUID, "hostname": "web1.novalocal", "public_keys": {"mine": KEY_A}}).to_string()
}

fn answer(request: &Request) -> Reply {
    let network = json!({
        "links": [{"id": "tap0", "type": "ovs", "ethernet_mac_address": MAC, "mtu": 1442}],
        "networks": [{"id": "net0", "link": "tap0", "type": "ipv4_dhcp"}],
    });
    Reply::ok(match request.path() {
        "/openstack/latest/meta_data.json" => meta_data(),
        "/openstack/latest/network_data.json" => network.to_string(),
        "/openstack/latest/user_data" => {
            "#cloud-config\nwrite_files: [{path: /etc/mine, content: here}]".into()
        }
        "/openstack/latest/vendor_data.json" => "{}".into(),
        "/latest/meta-data/hostname" => "web1.novalocal".into(),
        "/latest/meta-data/instance-id" => "i-0000002a".into(),
        "/latest/meta-data/instance-type" => "m1.small".into(),
        "/latest/meta-data/local-ipv4" => "10.0.0.5".into(),
        "/latest/meta-data/public-ipv4" => String::new(),
        _ => return Reply::status(404),
    })
}

fn over_ipv4(fault: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> Server {
    ip("address replace 169.254.169.254/32 dev lo");
    Server::start(&["169.254.169.254:80"], move |request| fault(request).unwrap_or_else(|| answer(request)))
}

/// The service is at the far end of `eth1`.
fn over_ipv6() -> Server {
    ip("link add eth1 type veth peer name far");
    for (link, address) in [("eth1", "fe80::1"), ("far", "fe80::a9fe:a9fe")] {
        ip(&format!("address add {address}/64 dev {link} nodad"));
        ip(&format!("link set {link} up"));
    }
    let index = fs::read_to_string("/sys/class/net/far/ifindex").unwrap();
    Server::start(&[format!("[fe80::a9fe:a9fe%{}]:80", index.trim())], answer)
}

fn nova() -> Scratch {
    let node = node();
    node.dmi("product_name", "OpenStack Nova")
        .dmi("product_uuid", UUID)
        .nic("eth0", MAC)
        .configure("renderer: networkd");
    node
}

#[track_caller]
fn assert_provisioned(node: &Scratch) {
    assert_eq!([&node.status()["platform"], &node.status()["instance_id"]], ["openstack", UUID]);
    assert!(node.hostname().starts_with("web1") && node.read("root/.ssh/authorized_keys").contains(KEY_A));
    assert_eq!(node.read("etc/mine"), "here");
    assert!(node.texts("etc/systemd/network").values().any(|text| text.contains("1442")));
}

#[test]
fn ipv4_alone_provisions_in_the_online_stage() {
    in_namespace(|| {
        let (node, server) = (nova(), over_ipv4(|_| None));
        node.stage("early").clean();
        assert_eq!(server.connections(), 0);
        node.stage("online").clean();
        assert_provisioned(&node);
        let files =
            ["meta_data.json", "network_data.json", "user_data", "vendor_data.json", "vendor_data2.json"];
        assert_eq!(targets(&server), files.map(|file| format!("/openstack/latest/{file}")));
    });
}

#[test]
fn ipv6_alone_provisions_through_whichever_nic_has_it() {
    in_namespace(|| {
        let (node, _server) = (nova(), over_ipv6());
        node.nic("eth1", "fa:16:3e:00:00:02").apply().clean();
        assert_provisioned(&node);
    });
}

#[test]
fn a_silent_ipv4_does_not_hold_up_ipv6() {
    in_namespace(|| {
        let (node, silent, _server) = (nova(), over_ipv4(|_| Some(Reply::Silence)), over_ipv6());
        node.nic("eth1", "fa:16:3e:00:00:02").apply().clean();
        assert_provisioned(&node);
        assert!(targets(&silent).iter().all(|target| target.ends_with("meta_data.json")));
    });
}

#[test]
fn passing_trouble_is_retried_and_no_user_data_is_no_fault() {
    in_namespace(|| {
        let (trouble, none) = (
            at_first("meta_data", vec![Reply::status(502), Reply::cut()]),
            at_first("user_data", vec![Reply::status(404)]),
        );
        let (node, server) = (nova(), over_ipv4(move |request| trouble(request).or_else(|| none(request))));
        node.apply().clean();
        assert!(node.has("etc/hostname") && !node.has("etc/mine"));
        assert_eq!(server.log().len(), 7);
    });
}

#[test]
fn afterburns_names_give_its_attributes() {
    in_namespace(|| {
        let _server = over_ipv4(|_| None);
        for (node, provider) in [
            (node(), "--provider=openstack-metadata"),
            (nova(), "--provider=openstack"),
            (node(), "--provider=openstack"),
        ] {
            node.run(&[provider, "--attributes=/attributes", "--ssh-keys=root", PATIENT]).clean();
            let expected = format!(
                "AFTERBURN_OPENSTACK_HOSTNAME=web1.novalocal
AFTERBURN_OPENSTACK_INSTANCE_ID=i-0000002a
AFTERBURN_OPENSTACK_INSTANCE_TYPE=m1.small
AFTERBURN_OPENSTACK_INSTANCE_UUID={UUID}
AFTERBURN_OPENSTACK_IPV4_LOCAL=10.0.0.5
"
            );
            assert_eq!(node.read("attributes"), expected);
            assert!(node.read("root/.ssh/authorized_keys.d/afterburn").contains(KEY_A));
        }
    });
}

#[test]
fn a_drive_wins_unless_the_service_is_named() {
    in_namespace(|| {
        let (node, server) = (nova(), over_ipv4(|_| None));
        node.put("config-drive/openstack/latest/meta_data.json", meta_data().replace("web1", "drive"));
        assert_eq!(node.run(&["fetch", "hostname"]).clean().out, "drive.novalocal\n");
        assert_eq!(server.connections(), 0);
        let ran = node.run(&["fetch", "hostname", "--provider=openstack-metadata", PATIENT]);
        assert_eq!(ran.clean().out, "web1.novalocal\n");
    });
}

#[test]
fn nothing_is_dialled_without_evidence_of_the_service() {
    in_namespace(|| {
        let server = over_ipv4(|_| None);
        node().run(&["apply", BRIEF]).exits(3);
        for node in [node(), nova()] {
            node.fact("proc/cmdline", "ds=configdrive").run(&["apply", BRIEF]);
            assert_eq!(server.connections(), 0);
        }

        let node = node();
        node.put("config-drive/openstack/latest/meta_data.json", meta_data()).apply().clean();
        fs::remove_dir_all(node.root.join("config-drive")).unwrap();
        node.reboot().apply().clean();
        node.run(&["fetch"]).exits(0);
        assert_eq!(server.connections(), 0);
    });
}

#[test]
fn an_absent_service_fails_a_first_boot_and_leaves_a_later_one_as_it_is() {
    in_namespace(|| {
        let node = nova();
        node.run(&["apply", BRIEF]).exits(1).says("169.254.169.254");
        let server = over_ipv4(|_| None);
        node.reboot().apply().clean();
        drop(server);
        let before = node.stamps(&["etc", "root"]);
        node.reboot().run(&["apply", "--timeout=24h"]).exits(0);
        assert_eq!(node.stamps(&["etc", "root"]), before);
        assert_provisioned(&node);
    });
}

#[test]
fn injected_files_are_fetched() {
    in_namespace(|| {
        let files =
            json!({"uuid": UUID, "files": [{"path": "/etc/injected", "content_path": "/content/0000"}]});
        let _server = over_ipv4(move |request| match request.path() {
            "/openstack/latest/meta_data.json" => Some(Reply::ok(files.to_string())),
            "/openstack/content/0000" => Some(Reply::ok("here")),
            _ => None,
        });
        let node = nova();
        node.apply().clean();
        assert_eq!(node.read("etc/injected"), "here");
    });
}

#[test]
fn bare_metal_with_a_uuid_of_its_own_has_later_boots_too() {
    in_namespace(|| {
        let (node, server) = (nova(), over_ipv4(|_| None));
        node.dmi("product_uuid", "11111111-2222-3333-4444-555555555555").apply().clean();
        drop(server);
        node.reboot().run(&["apply", "--timeout=24h"]).exits(0).says("keeping the earlier instance");
    });
}

#[test]
fn a_passing_404_or_page_is_retried_but_an_injected_file_may_be_a_page() {
    in_namespace(|| {
        let page = || Reply::ok("<html>starting</html>");
        let files = json!({"uuid": UUID, "files": [{"path": "/index.html", "content_path": "/content/0"}]});
        let faults = [
            at_first(
                "meta_data",
                vec![Reply::status(404), page(), Reply::status(404), Reply::ok(files.to_string())],
            ),
            at_first("user_data", vec![page()]),
            at_first("network_data", vec![page()]),
            at_first("vendor_data.json", vec![page()]),
            at_first("content/0", vec![page()]),
        ];
        let (node, server) =
            (nova(), over_ipv4(move |request| faults.iter().find_map(|fault| fault(request))));
        node.apply().clean();
        assert_eq!([node.read("etc/mine"), node.read("index.html")], ["here", "<html>starting</html>"]);
        drop(server);

        let _server = over_ipv4(|_| Some(Reply::status(404)));
        node.reboot().run(&["apply", "--timeout=24h"]).exits(0).says("keeping the earlier instance");
        nova().run(&["apply", BRIEF]).exits(1).says("404").says("tries in");
    });
}

#[test]
fn the_image_can_move_the_service_and_refuse_its_network_data() {
    in_namespace(|| {
        let (usual, moved) = (over_ipv4(|_| None), Server::start(&["127.0.0.1:0"], answer));
        let settings = |url: &str| {
            let section = format!("{{metadata_urls: ['{url}'], apply_network_config: false, timeout: 5}}");
            format!("datasource_list: [OpenStack, None]\ndatasource: {{OpenStack: {section}}}\n")
        };
        // Nothing but the list says that this is OpenStack.
        let fresh = node();
        fresh.dmi("sys_vendor", "VMware, Inc.").nic("eth0", MAC);
        fresh.put("etc/cloud/cloud.cfg.d/90.cfg", settings(&format!("http://{}/", moved.address())));
        fresh.apply().clean();
        assert_eq!((fresh.read("etc/mine").as_str(), usual.connections()), ("here", 0));
        let files: String = fresh.texts("etc/systemd/network").into_values().collect();
        assert!(files.contains("DHCP=ipv4") && !files.contains("1442"), "{files}");

        let running = nova();
        running.apply().clean();
        running.put("etc/cloud/cloud.cfg.d/90.cfg", settings("http://127.0.0.1:9"));
        assert_eq!(running.run(&["fetch", "--json"]).clean().json()["source"], "http://169.254.169.254");

        let secret = nova();
        secret.put("etc/cloud/cloud.cfg.d/90.cfg", settings("http://ann:hush@127.0.0.1:9"));
        secret.run(&["fetch", "-vv"]).exits(0).says("metadata_urls` is applied only as").hides("hush");
    });
}
