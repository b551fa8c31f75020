//! The bearer token: where it comes from, and where it may go.

use std::fs;

use crate::chami::OpenChami;
use crate::http::{Reply, Server};
use crate::node::{BRIEF, META_DATA, PATIENT, current, node, serve};
use crate::scratch::{Ran, Scratch};

const TOKEN: &str = "eyJhbGciOiJub25lIn0.eyJzdWIiOiJub2RlIn0.c2VjcmV0";

fn protected() -> (Scratch, OpenChami) {
    let (node, chami) = (node(), current());
    chami.cluster().token = TOKEN.into();
    node.boots_from(&chami.url("/cloud-init-secure"));
    (node, chami)
}

fn with_token(token: &str) -> (Scratch, OpenChami) {
    let (node, chami) = protected();
    node.configure("token_file: /etc/token").put("etc/token", format!("{token}\n"));
    (node, chami)
}

fn tokens_seen(server: &Server) -> Vec<Option<String>> {
    server.log().iter().map(|exchange| exchange.request.header("authorization").map(str::to_owned)).collect()
}

#[test]
fn each_source_of_the_token_opens_the_protected_route_and_leaves_no_trace() {
    for source in ["option", "configuration", "credential"] {
        let (node, chami) = protected();
        node.runs_itself();
        let file = node.path("firstlight.token");
        let mut command = node.command();
        command.args(["apply", "-vv", PATIENT]);
        match source {
            "option" => _ = command.arg("--token-file").arg(&file),
            "credential" => _ = command.env("CREDENTIALS_DIRECTORY", node.path("")),
            _ => _ = node.configure("token_file: /etc/token").put("etc/token", TOKEN),
        }
        if source != "configuration" {
            fs::write(&file, format!("{TOKEN}\r\n")).unwrap();
        }
        Ran::of(&mut command).clean().hides(TOKEN);
        node.assert_provisioned();
        assert_eq!(tokens_seen(&chami.server), vec![Some(format!("Bearer {TOKEN}")); 7], "{source}");
        assert!(node.texts("").iter().all(|(path, text)| path == "etc/token" || !text.contains(TOKEN)));
    }
}

#[test]
fn without_a_token_the_refusal_says_how_to_give_one() {
    let (node, chami) = protected();
    node.apply().exits(1).says("401").says("--token-file");
    assert_eq!(chami.statuses("meta-data"), [401]);
    assert!(!node.has("etc/hostname"));
}

#[test]
fn a_refused_token_is_not_sent_again() {
    let (node, chami) = with_token("expired.token");
    node.run(&["apply", "-vv", PATIENT]).exits(1).says("401").says("/etc/token").hides("expired.token");
    assert_eq!(chami.statuses("meta-data"), [401]);

    let (node, chami) = with_token(TOKEN);
    chami.set_fault(|_| Some(Reply::new(403, TOKEN)));
    node.run(&["apply", "-vv", PATIENT]).exits(1).says("403").hides(TOKEN);
    assert_eq!(chami.statuses("meta-data"), [403]);
}

#[test]
fn a_token_refused_on_a_later_boot_is_explained_and_changes_nothing() {
    let (node, chami) = with_token(TOKEN);
    node.apply().clean();
    chami.cluster().token = "another".into();
    node.reboot().apply().exits(0).says("401").says("keeping the earlier instance");
    node.assert_provisioned();
    assert_eq!(chami.statuses("meta-data"), [200, 401]);
}

#[test]
fn a_configured_file_is_looked_for_only_beneath_the_root() {
    let (node, chami) = protected();
    fs::write(node.path("outside"), TOKEN).unwrap();
    node.configure(&format!("token_file: {}", node.path("outside").display()));
    node.run(&["apply", BRIEF]).exits(1).says("missing");
    assert_eq!(chami.server.connections(), 0);
}

#[test]
fn a_late_token_is_awaited_before_anything_is_asked() {
    for is_there_but_empty in [false, true] {
        let (node, chami) = protected();
        if is_there_but_empty {
            node.put("etc/token", "");
        }
        let (ran, ()) = node
            .configure("token_file: /etc/token")
            .apply_and("waiting for", || _ = node.put("etc/token", TOKEN));
        ran.clean();
        node.assert_provisioned();
        assert_eq!(chami.statuses("meta-data"), [200]);
    }
}

#[test]
fn a_token_that_never_comes_is_named() {
    let (node, chami) = protected();
    node.configure("token_file: /etc/token").run(&["apply", BRIEF]).exits(1).says("/etc/token");
    assert_eq!(chami.server.connections(), 0);
}

#[test]
fn the_file_is_read_again_after_a_401() {
    let (node, chami) = with_token("expired.token");
    let (renewed, file) =
        (node.put("etc/renewed", TOKEN).root.join("etc/renewed"), node.root.join("etc/token"));
    chami.set_fault(move |request| {
        if request.path().ends_with("meta-data") && renewed.exists() {
            fs::rename(&renewed, &file).unwrap();
        }
        None
    });
    node.apply().clean();
    node.assert_provisioned();
    assert_eq!(chami.statuses("meta-data"), [401, 200]);
}

#[test]
fn a_file_that_is_no_token_is_neither_sent_nor_shown() {
    let (node, chami) = with_token("hush\nX-Other: header");
    node.run(&["apply", "-vv", BRIEF]).exits(1).says("/etc/token").hides("hush");
    assert_eq!(chami.server.connections(), 0);
}

#[test]
fn the_token_follows_no_redirect_include_or_call_to_another_origin() {
    let (node, chami) = with_token(TOKEN);
    let (other, origin) = serve(&[("/moved", META_DATA), ("/included", "#cloud-config\n"), ("/home", "")]);
    chami.set_fault(move |request| match request.path().rsplit('/').next()? {
        "meta-data" => Some(Reply::status(307).header("Location", "/cloud-init-secure/nearby")),
        "nearby" => Some(Reply::status(302).header("Location", &format!("{origin}/moved"))),
        "vendor-data" => Some(Reply::ok(format!("#include\n{origin}/included\n"))),
        "user-data" => Some(Reply::ok(format!("#cloud-config\nphone_home: {{url: '{origin}/home'}}\n"))),
        _ => None,
    });
    node.runs_itself().apply().clean();
    assert_eq!(node.hostname(), "web1");
    assert_eq!(tokens_seen(&chami.server), vec![Some(format!("Bearer {TOKEN}")); 5]);
    assert_eq!(tokens_seen(&other), [None, None, None]);
}

#[test]
fn a_local_seed_has_no_origin_for_the_token() {
    let (node, (server, origin)) = (node(), serve(&[("/included", "#cloud-config\n")]));
    let seed =
        node.seed(&[("meta-data", META_DATA), ("user-data", &format!("#include\n{origin}/included\n"))]);
    node.configure("token_file: /etc/token")
        .put("etc/token", TOKEN)
        .run(&["apply", PATIENT, "--seed", &seed])
        .clean();
    assert_eq!(tokens_seen(&server), [None]);
}
