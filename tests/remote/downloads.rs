//! What user-data has fetched: files, SSH keys and apt's keys.

use std::fs;

use crate::http::{Reply, Server};
use crate::node::{META_DATA, node, serve, targets};
use crate::scratch::{KEY_A, KEY_B, Scratch};

const SIGNING_KEYS: [&str; 2] =
    [include_str!("../fixtures/openpgp/one.asc"), include_str!("../fixtures/openpgp/two.asc")];
const FIRST_FINGERPRINT: &str = "BA2A998F7551DC954493B7FD8EE8945AEF8F089D";

impl Scratch {
    pub fn has_user_data(&self, text: &str) -> &Self {
        self.put("var/lib/cloud/seed/nocloud/meta-data", META_DATA)
            .put("var/lib/cloud/seed/nocloud/user-data", text)
    }

    pub fn has_cloud_config(&self, body: &str) -> &Self {
        self.has_user_data(&format!("#cloud-config\n{body}"))
    }
}

#[test]
fn a_file_comes_from_its_source_in_the_online_stage_or_else_from_its_content() {
    let (server, origin) = serve(&[("/page?secret", "<!DOCTYPE html><html></html>"), ("/tail", "fetched\n")]);
    let node = node();
    node.put("joined", "old\n").has_cloud_config(&format!(
        "write_files:
- {{path: /page, permissions: '0600', content: unused, source: {{uri: '{origin}/page?secret'}}}}
- {{path: /joined, append: true, source: {{uri: '{origin}/tail'}}}}
- {{path: /joined, append: true, content: given}}
- {{path: /spare, encoding: b64, content: c3BhcmU=, source: {{uri: '{origin}/gone'}}}}
- {{path: /lost, source: {{uri: '{origin}/gone'}}}}"
    ));
    node.run(&["apply", "--dry-run"]).clean().hides("secret");
    node.stage("early").clean();
    assert!(server.log().is_empty() && node.has("run/firstlight/online-pending"));
    node.stage("online")
        .exits(1)
        .says("/spare got its `content` instead")
        .says("/lost was not written")
        .hides("secret");
    assert_eq!((node.read("page"), node.mode("page")), ("<!DOCTYPE html><html></html>".into(), 0o600));
    assert_eq!(
        (node.read("joined"), node.read("spare"), node.has("lost")),
        ("old\nfetched\ngiven".into(), "spare".into(), false)
    );

    server.clear_log();
    node.reboot().apply().exits(1);
    assert!(targets(&server).iter().all(|target| target == "/gone"));
}

#[test]
fn headers_do_not_follow_a_redirect_to_another_server() {
    let (other, elsewhere) = serve(&[("/file", "moved")]);
    let first = Server::start(&["127.0.0.1:0"], move |_| {
        Reply::status(302).header("Location", &format!("{elsewhere}/file"))
    });
    let node = node();
    let source = format!("{{uri: 'http://{}/', headers: {{X-Key: hunter2}}}}", first.address());
    node.has_cloud_config(&format!("write_files: [{{path: /file, source: {source}}}]"))
        .apply()
        .clean()
        .hides("hunter2");
    assert_eq!(node.read("file"), "moved");
    assert_eq!([&first, &other].map(|it| it.log()[0].request.header("x-key").is_some()), [true, false]);
}

#[test]
fn imported_keys_reach_their_accounts_once_and_stay() {
    let (server, origin) =
        serve(&[("/gh/ann.keys", KEY_A), ("/lp/~bob/+sshkeys", &format!("\n{KEY_B} bob@home\r\n"))]);
    let node = Scratch::new();
    node.configure(&format!("github_url: {origin}/gh/\nlaunchpad_url: {origin}/lp\nhost_key_types: []"));
    node.has_cloud_config(
        "ssh_import_id: gh:ann\nusers: [default, {name: bob, ssh-import-id: [bob, 'gh:ann']}]",
    );
    for _ in 0..2 {
        node.reboot().apply().clean();
        assert_eq!(
            node.read("home/debian/.ssh/authorized_keys"),
            format!("{KEY_A} # ssh-import-id gh:ann\n")
        );
        let bobs = node.read("home/bob/.ssh/authorized_keys");
        assert!(
            bobs.contains(KEY_A) && bobs.contains(&format!("{KEY_B} bob@home # ssh-import-id lp:bob")),
            "{bobs}"
        );
        assert_eq!(server.log().len(), 3);
    }
}

#[test]
fn an_account_whose_import_fails_is_no_reason_to_leave_out_the_default_user() {
    for (served, has_default) in [(KEY_B, false), ("<html>Sign in</html>", true)] {
        let (_server, origin) = serve(&[("/ann.keys", served)]);
        let node = Scratch::new();
        node.configure(&format!("github_url: {origin}\nhost_key_types: []"));
        node.has_cloud_config("users: [{name: ann, ssh_import_id: ['gh:ann']}]");
        node.put("var/lib/cloud/seed/nocloud/meta-data", format!("{META_DATA}public-keys: {KEY_A}"));
        node.apply().exits(has_default.into());
        assert_eq!((node.has("home/debian/.ssh"), node.has("home/ann/.ssh")), (has_default, !has_default));
    }
}

#[test]
fn apt_trusts_only_the_key_with_the_id_that_was_asked_for() {
    let lookup = |id: &str| format!("/pks/lookup?op=get&options=mr&search=0x{id}");
    let (short, wrong) = (&FIRST_FINGERPRINT[24..], "0123456789ABCDEF");
    let both = [SIGNING_KEYS[1], SIGNING_KEYS[0]].concat();
    let (_server, origin) = serve(&[
        (&lookup(FIRST_FINGERPRINT), &both),
        (&lookup(short), &both),
        (&lookup(wrong), &both),
        (
            "/api/devel/~team/+archive/ubuntu/stable?ws.op=getSigningKeyData",
            &serde_json::json!(SIGNING_KEYS[0]).to_string(),
        ),
    ]);
    let node = node();
    node.configure(&format!("launchpad_url: {origin}"))
        .put("etc/os-release", "ID=ubuntu\nVERSION_CODENAME=noble");
    let source = |id| {
        format!("{{source: deb http://a b c, keyid: '{id}', keyserver: '{}'}}", origin.replace("http", "hkp"))
    };
    let [long, short, wrong] = [FIRST_FINGERPRINT, short, wrong].map(source);
    node.has_cloud_config(&format!("apt: {{sources: {{long: {long}, short: {short}, wrong: {wrong}, any: {{source: 'ppa:team/stable'}}}}}}"));
    node.stage("early").clean();
    assert!(!node.has("etc/apt") && !node.has("run/firstlight/online-pending"));
    node.stage("final").exits(1).says("gave a key with another id");

    for ring in
        ["trusted.gpg.d/long.gpg", "trusted.gpg.d/short.gpg", "cloud-init.gpg.d/team-ubuntu-stable.gpg"]
    {
        assert_eq!(
            fs::read(node.root.join("etc/apt").join(ring)).unwrap(),
            include_bytes!("../fixtures/openpgp/one.gpg")
        );
    }
    assert!(node.texts("etc/apt").keys().all(|path| !path.contains("wrong")));
    assert_eq!(
        node.read("etc/apt/sources.list.d/team-ubuntu-stable.list"),
        "deb [signed-by=/etc/apt/cloud-init.gpg.d/team-ubuntu-stable.gpg] https://ppa.launchpadcontent.net/team/stable/ubuntu noble main\n"
    );
}
