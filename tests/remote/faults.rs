//! Servers that are down, slow, throttling or cutting replies.

use crate::chami::{Cluster, OpenChami, Shape};
use crate::http::{Reply, Server};
use crate::namespace::in_namespace;
use crate::node::{BRIEF, at_first, node, node_and_server};
use crate::scratch::KEY_A;

const SEED: &str = "http://127.0.0.1:27777/cloud-init";
const KEPT: [&str; 3] = ["etc", "root", "home"];

fn start() -> OpenChami {
    OpenChami::start_at("127.0.0.1:27777", None, Cluster::new(Shape::Current, KEY_A), |_| None)
}

fn half_a_reply() -> Reply {
    Reply::Cut(b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nlocal-hostname: half".to_vec())
}

#[test]
fn a_server_that_comes_up_late_is_awaited() {
    in_namespace(|| {
        let node = node();
        node.runs_itself();
        let (ran, chami) = node.boots_from(SEED).apply_and("refused", start);
        ran.clean();
        node.assert_provisioned();
        assert_eq!(chami.server.log().len(), 7);
    });
}

#[test]
fn a_server_that_stays_down_fails_the_first_boot_and_the_next_one_provisions() {
    in_namespace(|| {
        let node = node();
        node.boots_from(SEED).run(&["apply", BRIEF]).exits(1).says("127.0.0.1:27777").says("refused");
        assert!(!node.has("etc/hostname"));
        let _chami = start();
        node.reboot().apply().clean();
        node.assert_provisioned();
    });
}

#[test]
fn a_later_boot_without_the_server_keeps_the_machine() {
    in_namespace(|| {
        let (node, chami) = (node(), start());
        node.boots_from(SEED).apply().clean();
        drop(chami);
        let before = node.stamps(&KEPT);
        // A run that waited for this deadline would never end.
        node.reboot().run(&["apply", "--timeout=24h"]).exits(0).says("keeping the earlier instance");
        assert_eq!(node.stamps(&KEPT), before);
        assert_eq!(node.status()["instance_id"], "i-00010000");
    });
}

#[test]
fn a_later_boot_keeps_the_machine_whatever_the_server_refuses() {
    for (file, status) in [("", 404), ("", 422), ("", 503), ("vendor-data", 403), (".yaml", 500)] {
        let (node, chami) = node_and_server();
        node.apply().clean();
        let before = node.stamps(&KEPT);
        chami.set_fault(move |request| request.path().ends_with(file).then(|| Reply::status(status)));
        node.reboot().run(&["apply", "--timeout=24h"]);
        assert_eq!(node.stamps(&KEPT), before, "{file} {status}");
        assert_eq!(node.status()["instance_id"], "i-00010000");
    }
}

#[test]
fn passing_trouble_is_retried_for_each_kind_of_file() {
    for file in ["meta-data", "vendor-data", "slurm.yaml"] {
        let (node, chami) = node_and_server();
        let now = |status| Reply::status(status).header("Retry-After", "0");
        chami.set_fault(at_first(file, vec![now(429), now(503), Reply::cut(), half_a_reply()]));
        node.apply().clean();
        node.assert_provisioned();
        assert_eq!(chami.statuses(file), [429, 503, 0, 0, 200]);
    }
}

#[test]
fn a_silent_server_is_asked_again() {
    let (node, chami) = node_and_server();
    chami.set_fault(at_first("user-data", vec![Reply::Silence]));
    node.apply().clean();
    assert_eq!(chami.statuses("user-data"), [0, 200]);
}

#[test]
fn only_meta_data_is_retried_while_everything_fails() {
    let (node, chami) = node_and_server();
    chami.set_fault(|_| Some(Reply::status(503).header("Retry-After", "0")));
    node.run(&["apply", BRIEF]).exits(1).says("503");
    assert!(chami.statuses("meta-data").len() > 1);
    assert_eq!(["user-data", "vendor-data", "network-config"].map(|file| chami.statuses(file).len()), [1; 3]);
}

#[test]
fn retry_after_is_honoured() {
    let (node, chami) = node_and_server();
    chami.set_fault(|_| Some(Reply::status(429).header("Retry-After", "3600")));
    node.run(&["apply", BRIEF]).exits(1).says("429");
    assert_eq!(chami.statuses("meta-data"), [429]);
}

#[test]
fn a_file_that_fails_costs_only_itself_and_the_next_boot_makes_up_for_it() {
    for file in ["vendor-data", "slurm.yaml"] {
        let (node, chami) = node_and_server();
        chami.set_fault(at_first(file, vec![Reply::status(403)]));
        node.apply().exits(1).says(file).says("403");
        assert_eq!((node.hostname().as_str(), chami.statuses(file)), ("de0001", vec![403]));
        node.reboot().apply().clean();
        node.assert_provisioned();
    }
}

#[test]
fn a_seed_without_meta_data_fails_at_once() {
    let (node, chami) = node_and_server();
    node.boots_from(&chami.url("/wrong")).apply().exits(1).says("/wrong/meta-data").says("404");
    assert_eq!(chami.statuses("meta-data"), [404]);
}

#[test]
fn an_endless_reply_is_refused() {
    let (node, chami) = node_and_server();
    chami.set_fault(at_first("meta-data", vec![Reply::Endless]));
    node.apply().exits(1).says("16 MiB");
}

#[test]
fn includes_that_are_too_large_together_cost_only_the_user_data() {
    let server =
        Server::start(&["127.0.0.1:0"], |_| Reply::ok([&b"#!/bin/sh\n"[..], &vec![b'#'; 15 << 20]].concat()));
    let urls: String = (0..5).map(|n| format!("http://{}/{n}\n", server.address())).collect();
    let node = node();
    let meta_data = format!("instance-id: one\nlocal-hostname: web1\npublic-keys: [{KEY_A}]\n");
    let seed = node.seed(&[("meta-data", &meta_data), ("user-data", &format!("#include\n{urls}"))]);
    node.run(&["apply", "--seed", &seed]).exits(1).says("cannot include").says("limit of 64 MiB");
    assert_eq!(node.hostname(), "web1");
}

#[test]
fn a_server_that_throttles_is_awaited_past_the_deadline() {
    for file in ["meta-data", "user-data", "compute", "phone-home"] {
        let (node, chami) = node_and_server();
        chami.set_fault(at_first(file, vec![Reply::status(429).header("Retry-After", "1"); 3]));
        node.runs_itself().configure("timeout: 1s\nthrottled_timeout: 2m").run(&["apply"]).clean();
        node.assert_provisioned();
        assert_eq!(chami.calls().len(), 1, "{file}");
    }
    let (node, chami) = node_and_server();
    chami.set_fault(|_| Some(Reply::status(500)));
    node.configure("timeout: 1s\nthrottled_timeout: 24h").run(&["apply"]).exits(1);
}
