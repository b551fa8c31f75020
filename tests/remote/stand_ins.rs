//! What comes in place of a seed's file or token: web pages, partial replies and silent pipes.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::http::{Reply, Request, Server};
use crate::node::{BRIEF, META_DATA, PATIENT, at_first, node, serve};
use crate::scratch::KEY_A;

const PAGE: &str = "<!DOCTYPE html>\n<title>Please wait</title>\n";

/// Serves a seed whose user-data includes the document that writes `/etc/mine`.
fn seed(fault: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> (Server, String) {
    let server = Server::start(&["127.0.0.1:0"], move |request| {
        fault(request).unwrap_or_else(|| match request.path() {
            "/meta-data" => Reply::ok(format!("{META_DATA}public-keys: {KEY_A}\n")),
            "/user-data" => Reply::ok(format!("#include\nhttp://{}/more\n", request.to)),
            "/more" => Reply::ok("#cloud-config\nwrite_files: [{path: /etc/mine, content: <html>}]\n")
                .header("Content-Type", "text/html"),
            _ => Reply::status(404),
        })
    });
    let url = format!("http://{}/", server.address());
    (server, url)
}

#[test]
fn a_passing_page_or_partial_reply_is_retried() {
    for file in ["meta-data", "user-data", "vendor-data", "network-config", "more"] {
        let (_server, url) = seed(at_first(file, vec![Reply::ok(PAGE), Reply::new(206, "#cloud-config\n")]));
        let node = node();
        node.boots_from(&url).apply().clean();
        assert_eq!([node.hostname(), node.read("etc/mine")], ["web1", "<html>"], "{file}");
    }
}

#[test]
fn a_page_that_stays_fails_soon_and_the_next_boot_gets_the_data() {
    let (_server, url) = seed(at_first("user-data", vec![Reply::ok(PAGE); 8]));
    let node = node();
    let ran = node.boots_from(&url).run(&["apply", "--timeout=24h"]);
    ran.exits(1).says("user-data: the reply is an HTML page");
    assert!(node.read("root/.ssh/authorized_keys").contains(KEY_A));
    assert!(node.texts("var").values().all(|text| !text.contains("Please wait")));
    node.reboot().apply().clean();
    assert!(node.has("etc/mine"));
}

#[test]
fn a_page_is_never_meta_data() {
    let (_server, origin) = serve(&[("/meta-data", PAGE)]);
    node().boots_from(&origin).run(&["apply", BRIEF]).exits(1).says("meta-data: the reply is an HTML page");
}

#[test]
fn the_password_in_a_mistyped_seed_is_never_shown() {
    let slips =
        ["http:/ann:hush@h/", "http//ann:hush@h/", "ann:hush@h/", "/ann:hush@h", "file://ann:hush@h/"];
    let more =
        ["ann:hush@http://h/", "http:/h/?key=hush", "http://http://ann:hush@h/", "http://ann:80/hush@h/"];
    // In a namespace, since some of these name a host.
    crate::namespace::in_namespace(|| {
        for slip in slips.into_iter().chain(more) {
            let node = node();
            let meta_data = format!("{META_DATA}public-keys: {KEY_A}\nseedfrom: '{slip}'\n");
            let seed = node.seed(&[("meta-data", &meta_data), ("user-data", "")]);
            node.run(&["fetch", "--json", "-vv", "--timeout=200ms", "--seed", &seed]).exits(1).hides("hush");
            node.run(&["apply", "-vv", "--timeout=200ms", "--seed", slip]).exits(1).hides("hush");
            node.assert_private("hush");
        }
        let node = node();
        node.fact("proc/cmdline", "ds=nocloud,s=http://ann:hush@h/").run(&["detect", "-vv"]).hides("hush");
    });
}

#[test]
fn a_token_on_a_pipe_is_read_once_and_awaited_only_until_the_deadline() {
    let has_token = |request: &Request| request.header("authorization") == Some("Bearer word");
    let (_server, url) = seed(move |request| (!has_token(request)).then(|| Reply::status(403)));
    let node = node();
    let pipe = node.path("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let option = format!("--token-file={}", pipe.display());
    let started = Instant::now();
    node.boots_from(&url).run(&["apply", "--timeout=500ms", &option]).exits(1).says("missing or empty");
    assert!(started.elapsed() < Duration::from_secs(30));

    std::thread::spawn(move || std::fs::write(pipe, "word\n"));
    node.reboot().run(&["apply", PATIENT, &option]).clean();
    assert!(node.has("etc/mine"));
}

#[test]
fn the_images_network_leads_to_the_images_remote_seed() {
    let (server, url) = seed(|_| None);
    let node = node();
    let network = "{version: 2, ethernets: {eth0: {addresses: [192.0.2.7/24]}}}";
    let settings = format!("datasource: {{NoCloud: {{seedfrom: '{url}'}}}}\nnetwork: {network}\n");
    node.nic("eth0", "02:00:00:00:00:01").put("etc/cloud/cloud.cfg.d/90.cfg", settings);
    node.stage("early").clean();
    let before = node.texts("etc/systemd/network");
    assert!(before.values().any(|text| text.contains("192.0.2.7/24")) && server.connections() == 0);
    node.stage("online").clean();
    assert_eq!((node.hostname().as_str(), node.texts("etc/systemd/network")), ("web1", before));
}
