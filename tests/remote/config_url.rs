//! `cloud-config-url=` on the kernel command line.

use crate::node::{META_DATA, node, serve, targets};
use crate::scratch::KEY_A;

#[test]
fn the_argument_alone_provisions_a_pxe_boot() {
    let config =
        format!("#cloud-config\nhostname: pxe1\ndisable_root: false\nssh_authorized_keys: [{KEY_A}]\n");
    for name in ["cloud-config-url", "cloud_config_url"] {
        let (node, (server, origin)) = (node(), serve(&[("/X11.yaml", &config)]));
        node.dmi("board_name", "X11")
            .fact("proc/cmdline", format!("{name}={origin}/__dmi.baseboard-product-name__.yaml"));
        node.stage("early").clean();
        assert_eq!(server.connections(), 0);
        node.stage("online").clean();
        assert_eq!(node.hostname(), "pxe1");
        assert!(node.read("root/.ssh/authorized_keys").contains(KEY_A));
        assert_eq!(targets(&server), ["/X11.yaml"]);

        node.reboot().apply().clean();
        assert_eq!(node.status()["first_boot"], false);
    }
}

#[test]
fn the_platforms_user_data_lies_above_it() {
    let config = "#cloud-config\nhostname: below\nwrite_files: [{path: /etc/pxe, content: here}]\n";
    let (node, (_server, origin)) = (node(), serve(&[("/c", config)]));
    node.put("var/lib/cloud/seed/nocloud/meta-data", META_DATA);
    node.put("var/lib/cloud/seed/nocloud/user-data", "#cloud-config\nhostname: above\n");
    node.fact("proc/cmdline", format!("cloud-config-url={origin}/c")).apply().clean();
    assert_eq!([node.hostname(), node.read("etc/pxe")], ["above", "here"]);
    assert_eq!(node.status()["instance_id"], "one");
}

#[test]
fn a_missing_document_is_named_and_tried_on_the_next_boot() {
    let config = "#cloud-config\nwrite_files: [{path: /etc/pxe, content: here}]\n";
    let (node, (_server, origin)) = (node(), serve(&[("/c", config)]));
    let ran = node.fact("proc/cmdline", format!("cloud-config-url={origin}/absent?sig=hush")).apply();
    ran.exits(1).says("cloud-config-url").says("404").hides("hush");
    node.fact("proc/cmdline", format!("cloud-config-url={origin}/c")).reboot().apply().clean();
    assert_eq!(node.read("etc/pxe"), "here");
}
