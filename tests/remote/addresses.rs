//! The ways to name a seed on a server, and the addresses that come of them.

use crate::http::Reply;
use crate::node::{META_DATA, Meeting, PATIENT, node, node_and_server, serve, targets};
use crate::scratch::{Ran, Scratch};

const FILES: [&str; 4] = ["meta-data", "network-config", "user-data", "vendor-data"];

/// Checks that `seed` asks once for each file, at `pattern` with the file's name for `*`.
#[track_caller]
fn assert_asks(node: &Scratch, seed: &str, pattern: &str) {
    let (server, origin) = serve(&[(&pattern.replace('*', "meta-data"), META_DATA)]);
    let ran = node.boots_from(&format!("{origin}{seed}")).run(&["fetch", "hostname", PATIENT]);
    assert_eq!(targets(&server), FILES.map(|file| pattern.replace('*', file)));
    assert_eq!(ran.clean().out, "web1\n");
}

#[test]
fn each_way_of_naming_the_seed_reaches_it() {
    let ways: [fn(&Scratch, &str) -> Ran; 7] = [
        |node, url| node.fact("proc/cmdline", format!("ds=nocloud;s={url}")).apply(),
        |node, url| node.fact("proc/cmdline", format!("ds=nocloud-net;seedfrom={url}")).apply(),
        |node, url| node.dmi("product_serial", &format!("ds=nocloud;s={url}")).apply(),
        |node, url| node.put("var/lib/cloud/seed/nocloud/meta-data", format!("seedfrom: {url}")).apply(),
        |node, url| node.configure(&format!("seed: {url}")).apply(),
        |node, url| node.run(&["apply", PATIENT, "--seed", url]),
        |node, url| node.run(&["apply", PATIENT, "--provider=nocloud", "--seed", url]),
    ];
    for (rank, way) in ways.into_iter().enumerate() {
        let (node, (server, origin)) = (node(), serve(&[("/s/meta-data", META_DATA), ("/s/user-data", "")]));
        way(&node, &format!("{origin}/s/")).clean();
        assert_eq!(node.hostname(), "web1", "way {rank}");
        assert_eq!([&node.status()["platform"], &node.status()["instance_id"]], ["nocloud", "one"]);
        assert_eq!(targets(&server), FILES.map(|file| format!("/s/{file}")), "way {rank}");
    }
}

#[test]
fn each_form_of_url_asks_once_for_each_file() {
    for (seed, pattern) in [
        ("", "/*"),
        ("/", "/*"),
        ("/s", "/s/*"),
        ("/s/", "/s/*"),
        ("/n1-%s.yaml", "/n1-*.yaml"),
        ("/get?f=", "/get?f=*"),
        ("/get?f=%s&n=1", "/get?f=*&n=1"),
    ] {
        assert_asks(&node(), seed, pattern);
    }
}

#[test]
fn dmi_values_stay_one_part_of_the_address() {
    let node = node();
    node.dmi("chassis_serial", "C 7/a?b").dmi("board_name", "X11");
    assert_asks(
        &node,
        "/__dmi.baseboard-product-name__/__dmi.chassis-serial-number__",
        "/X11/C%207%2Fa%3Fb/*",
    );
    assert_asks(&node, "/n__dmi.bios-vendor__/__dmi.nothing__/", "/n/__dmi.nothing__/*");
}

#[test]
fn mac_is_that_of_pxe_else_of_the_default_route_else_the_first() {
    let node = node();
    node.nic("eth0", "02:00:00:00:00:0a").nic("eth1", "02:00:00:00:00:0b").nic("eth2", "02:00:00:00:00:0c");
    assert_asks(&node, "/__mac__", "/02:00:00:00:00:0a/*");

    node.fact(
        "proc/net/route",
        "Iface\tDestination\tGateway\neth0\t000200C0\t00000000\neth1\t00000000\t0100000A\n",
    );
    assert_asks(&node, "/__mac__", "/02:00:00:00:00:0b/*");

    let (_server, origin) = serve(&[("/02:00:00:00:00:0c/meta-data", META_DATA)]);
    node.fact("proc/cmdline", format!("BOOTIF=01-02-00-00-00-00-0C ds=nocloud;s={origin}/__mac__/"));
    assert_eq!(node.run(&["fetch", "hostname", PATIENT]).exits(0).out, "web1\n");
}

#[test]
fn arguments_beat_the_servers_meta_data() {
    let (node, (_server, origin)) = (node(), serve(&[("/meta-data", META_DATA)]));
    let fetched =
        node.boots_from(&format!("{origin};h=mine;i=two")).run(&["fetch", "--json", PATIENT]).json();
    assert_eq!([&fetched["hostname"], &fetched["instance_id"]], ["mine", "two"]);
}

#[test]
fn the_files_are_fetched_together_and_so_are_the_includes() {
    let (node, chami) = node_and_server();
    chami.cluster().groups.extend((3..=10).map(|rank| format!("group{rank}")));
    let (files, includes) = (Meeting::default(), Meeting::default());
    chami.set_fault(move |request| match request.path() {
        path if path.contains("phone-home") => None,
        path if path.ends_with(".yaml") => includes.of(10, request),
        _ => files.of(4, request),
    });
    node.apply().clean();
    assert_eq!(node.texts("etc/groups").len(), 10);
}

#[test]
fn a_redirect_is_followed_but_not_for_ever() {
    let (node, chami) = node_and_server();
    let (_other, origin) = serve(&[("/moved", META_DATA)]);
    let redirect = |to: String| {
        chami.set_fault(move |request| {
            request.path().ends_with("meta-data").then(|| Reply::status(302).header("Location", &to))
        });
    };
    redirect(format!("{origin}/moved"));
    assert_eq!(node.run(&["fetch", "hostname", PATIENT]).exits(0).out, "web1\n");

    redirect("meta-data".into());
    node.run(&["fetch", PATIENT]).exits(1).says("redirect");
    assert!(chami.statuses("meta-data").len() < 25);
}

#[test]
fn a_password_or_query_in_the_address_is_not_shown() {
    let (server, origin) = serve(&[("/get?sig=hush&f=meta-data", META_DATA)]);
    for (path, code) in [("/get", 0), ("/absent", 1)] {
        let node = node();
        node.boots_from(&format!("{}{path}?sig=hush&f=", origin.replace("//", "//me:hush@")));
        node.run(&["apply", "-vv", PATIENT]).exits(code).hides("hush");
        node.run(&["fetch", "--json", "-vv", PATIENT]).hides("hush");
        node.run(&["detect", "-v"]).hides("hush");
        node.assert_private("hush");
    }
    assert_eq!(server.log()[0].request.header("authorization"), Some("Basic bWU6aHVzaA=="));
}

#[test]
fn a_password_that_spoils_its_url_is_not_shown() {
    crate::namespace::in_namespace(|| {
        for password in ["hunter2#x", "hunter2?x", "31337/x", "31337?x"] {
            let node = node();
            let seed = format!("--seed=http://localhost:{password}@127.0.0.1:1/");
            let ran = node.run(&["apply", "-vv", "--timeout=200ms", &seed]).exits(1);
            let shown = ran.err + &node.read("run/firstlight/status.json");
            assert!(!shown.contains(&format!(":{}", &password[..5])), "{shown}");
        }
    });
}
