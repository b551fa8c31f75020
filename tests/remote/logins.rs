//! A server's trouble must not cost the owner's login.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::http::{Reply, Server};
use crate::node::{BRIEF, META_DATA, at_first, node, node_and_server, serve};
use crate::scratch::{KEY_A, KEY_B, Scratch};

const DEAD: &str = "http://127.0.0.1:1/";
const KEPT: [&str; 2] = ["etc", "root"];

fn has_key(node: &Scratch, key: &str) -> bool {
    node.read("root/.ssh/authorized_keys").lines().any(|line| line.starts_with(key))
}

fn with_key(key: &str) -> String {
    format!("#cloud-config\nssh_authorized_keys: [{key}]\n")
}

type Files = Arc<Mutex<Vec<(&'static str, Reply)>>>;

/// A node that boots from files that the test can change. The last of a name wins.
fn node_and_files(files: Vec<(&'static str, Reply)>) -> (Scratch, Files, Server) {
    let files = Arc::new(Mutex::new(files));
    let served = files.clone();
    let server = Server::start(&["127.0.0.1:0"], move |request| {
        let files = served.lock().unwrap();
        let file = files.iter().rfind(|(name, _)| request.path()[1..] == **name);
        file.map_or(Reply::status(404), |(_, reply)| reply.clone())
    });
    let node = node();
    node.boots_from(&format!("http://{}/", server.address()));
    (node, files, server)
}

#[test]
fn a_new_instance_gets_the_whole_deadline() {
    let (node, chami) = node_and_server();
    node.apply().clean();
    let is_first = AtomicBool::new(true);
    chami.set_fault(move |request| match request.path().rsplit('/').next().unwrap() {
        "meta-data" => Some(Reply::ok("instance-id: two\n")),
        "vendor-data" if is_first.swap(false, Ordering::SeqCst) => {
            Some(Reply::status(503).header("Retry-After", "4"))
        }
        "vendor-data" => Some(Reply::ok(with_key(KEY_B))),
        _ => None,
    });
    node.reboot().apply().clean();
    assert!(has_key(&node, KEY_B) && !has_key(&node, KEY_A));
}

#[test]
fn so_does_a_pinned_instance_on_another_machine() {
    let (node, chami) = node_and_server();
    let uuid = |first| {
        node.fact("sys/class/dmi/id/product_uuid", format!("{first}1111111-2222-3333-4444-555555555555"))
    };
    uuid(1).configure("identity: machine").apply().clean();
    chami.set_fault(at_first("meta-data", vec![Reply::status(503).header("Retry-After", "4")]));
    uuid(9).reboot().apply().clean();
    assert_eq!(node.status()["first_boot"], true);
}

#[test]
fn the_last_keys_stay_until_a_new_instance_has_its_own() {
    for missing in ["vendor-data", "group"] {
        let (node, files, server) = node_and_files(vec![("meta-data", Reply::ok(META_DATA))]);
        let include = Reply::ok(format!("#include\nhttp://{}/group\n", server.address()));
        files.lock().unwrap().extend([("vendor-data", include), ("group", Reply::ok(with_key(KEY_A)))]);
        node.apply().clean();

        files.lock().unwrap().extend([
            ("meta-data", Reply::ok("instance-id: two")),
            ("group", Reply::ok(with_key(KEY_B))),
            (missing, Reply::status(403)),
        ]);
        node.reboot().apply().exits(1).says("the earlier keys stay");
        assert!(has_key(&node, KEY_A), "{missing}");

        files.lock().unwrap().pop();
        node.reboot().apply().clean();
        assert!(has_key(&node, KEY_B) && !has_key(&node, KEY_A), "{missing}");
    }
}

#[test]
fn a_server_that_has_lost_its_records_changes_nothing() {
    for (id, configuration) in [("instance-id: one", ""), ("", ""), ("", "identity: machine")] {
        for blank in ["", "{}", "error: the database is starting"] {
            let meta_data = format!("{id}\nlocal-hostname: web1\npublic-keys: [{KEY_A}]\n");
            let (node, files, _server) = node_and_files(vec![("meta-data", Reply::ok(meta_data))]);
            node.configure(configuration).apply().clean();
            let before = node.stamps(&KEPT);
            files
                .lock()
                .unwrap()
                .extend([("meta-data", Reply::ok(blank)), ("user-data", Reply::ok("#cloud-config\n{}"))]);
            node.reboot().apply().exits(0).says("keeping the earlier instance");
            assert_eq!(node.stamps(&KEPT), before, "{id:?} {blank:?}");
        }
    }
}

#[test]
fn a_file_that_never_comes_leaves_time_for_the_includes() {
    let (node, chami) = node_and_server();
    chami.set_fault(|request| request.path().ends_with("network-config").then(|| Reply::status(500)));
    node.run(&["apply", "--timeout=8s"]).exits(1).says("network-config");
    node.assert_provisioned();
}

#[test]
fn local_user_data_stands_in_for_a_dead_server() {
    let (node, meta_data) = (node(), format!("{META_DATA}seedfrom: {DEAD}\n"));
    let seed = node.seed(&[("meta-data", &meta_data), ("user-data", &with_key(KEY_A))]);
    node.run(&["apply", BRIEF, "--seed", &seed]).exits(1).says("refused");
    assert!(has_key(&node, KEY_A));
}

#[test]
fn so_does_the_cloud_config_url() {
    let (node, (_server, origin)) = (node(), serve(&[("/keys", &with_key(KEY_A))]));
    node.fact("proc/cmdline", format!("ds=nocloud;s={DEAD} cloud-config-url={origin}/keys"));
    node.run(&["apply", "--timeout=8s"]).exits(1).says("refused");
    assert!(has_key(&node, KEY_A));
}

#[test]
fn an_include_that_never_came_does_not_hold_up_later_boots() {
    let (node, meta_data) = (node(), format!("{META_DATA}public-keys: [{KEY_A}]\n"));
    let seed = node.seed(&[("meta-data", &meta_data), ("user-data", &format!("#include\n{DEAD}\n"))]);
    node.run(&["apply", BRIEF, "--seed", &seed]).exits(1);
    // A run that waited for this deadline would never end.
    node.reboot().run(&["apply", "--timeout=24h", "--seed", &seed]).exits(1).says("cannot include");
    node.reboot().run(&["apply", "--timeout=24h"]).exits(1).says("cannot include");
}

#[test]
fn a_page_or_a_404_on_a_later_boot_changes_nothing() {
    let page = || Reply::ok("<html>Please wait</html>");
    for (file, reply) in [("user-data", page()), ("vendor-data", Reply::status(404)), ("group", page())] {
        let (node, files, server) = node_and_files(vec![("meta-data", Reply::ok(META_DATA))]);
        files.lock().unwrap().extend([
            ("user-data", Reply::ok("#cloud-config\nhostname: mine")),
            ("vendor-data", Reply::ok(format!("#include\nhttp://{}/group\n", server.address()))),
            ("group", Reply::ok(with_key(KEY_A))),
        ]);
        node.apply().clean();
        let stored =
            || node.read("var/lib/firstlight/instance.json").split("\"unknown\"").next().unwrap().to_owned();
        let before = (node.stamps(&KEPT), stored());
        files.lock().unwrap().push((file, reply));
        node.reboot().apply().exits(0).says("warning: ").says("the stored copy");
        assert_eq!((node.stamps(&KEPT), stored()), before, "{file}");
    }
}
