//! `apt`, as far as it needs no download. A boot scenario has the real apt read the result.

use std::fs;

use crate::scratch::Scratch;

const KEY: &str = include_str!("../fixtures/openpgp/one.asc");
/// What `gpg --export` gives for it.
const KEY_RING: &[u8] = include_bytes!("../fixtures/openpgp/one.gpg");
const ONE_LINE: &str = "etc/apt/sources.list";
const DEB822: &str = "etc/apt/sources.list.d/debian.sources";
const PROXY: &str = "etc/apt/apt.conf.d/90cloud-init-aptproxy";

fn bookworm() -> Scratch {
    let scratch = Scratch::new();
    scratch.put("etc/os-release", "ID=debian\nVERSION_CODENAME=bookworm\n");
    scratch
}

#[test]
fn sources_get_their_variables_and_keys_and_join_what_a_file_holds() {
    let scratch = bookworm();
    scratch.put("etc/apt/sources.list.d/site.list", "deb http://old stable main");
    let body = format!(
        "apt:\n sources:
  docker.list: {{source: 'deb [signed-by=$KEY_FILE] https://d.example $RELEASE stable', key: {KEY:?}}}
  site: {{source: 'deb $MIRROR ${{RELEASE}}-backports main', key: {KEY:?}}}
  more: {{source: 'deb http://more stable main', filename: site.list}}
  new: {{source: \"Types: deb\\nURIs: http://n\\nSuites: $RELEASE\\nComponents: main\"}}
  only-a-key: {{key: {KEY:?}}}"
    );
    scratch.cloud_config(&body).clean();
    let sources = |name| scratch.read(&format!("etc/apt/sources.list.d/{name}"));
    assert_eq!(
        sources("docker.list"),
        "deb [signed-by=/etc/apt/cloud-init.gpg.d/docker.gpg] https://d.example bookworm stable\n"
    );
    let site = "deb http://old stable main\ndeb http://deb.debian.org/debian bookworm-backports main\ndeb http://more stable main\n";
    assert_eq!(sources("site.list"), site);
    assert!(sources("new.sources").contains("\nSuites: bookworm\n"));
    for ring in ["cloud-init.gpg.d/docker.gpg", "trusted.gpg.d/site.gpg", "trusted.gpg.d/only-a-key.gpg"] {
        assert_eq!(fs::read(scratch.root.join("etc/apt").join(ring)).unwrap(), KEY_RING);
    }
    assert!(!scratch.has("etc/apt/trusted.gpg.d/docker.gpg") && !scratch.has(ONE_LINE));

    scratch.apply_user_data("two", &[], &format!("#cloud-config\n{body}")).exits(0);
    assert_eq!(sources("site.list"), site);
}

#[test]
fn the_older_spellings_mean_the_same() {
    let scratch = bookworm();
    let sources =
        format!("[{{source: deb http://a b c, key: {KEY:?}}}, {{source: deb http://d e f, key: {KEY:?}}}]");
    let body = format!(
        "apt_sources: {sources}\napt_mirror: http://m/debian\napt_proxy: http://p:3128\napt_pipelining: false"
    );
    scratch.cloud_config(&body).clean();
    assert_eq!(
        scratch.read("etc/apt/sources.list.d/cloud_config_sources.list"),
        "deb http://a b c\ndeb http://d e f\n"
    );
    assert_eq!(scratch.texts("etc/apt/trusted.gpg.d").len(), 2);
    assert!(scratch.read(ONE_LINE).starts_with("deb http://m/debian bookworm main\n"));
    assert!(scratch.read(PROXY).ends_with("\nAcquire::http::Proxy \"http://p:3128\";\n"));
    assert!(scratch.read("etc/apt/apt.conf.d/90cloud-init-pipelining").ends_with("Pipeline-Depth \"0\";\n"));
}

#[test]
fn mirrors_replace_the_distributions_sources_in_the_form_that_it_uses() {
    let scratch = bookworm();
    scratch.put(DEB822, "Types: deb\nURIs: http://old\n").put(ONE_LINE, "deb http://old bookworm main\n");
    let body = "apt:
  primary: [{arches: [sparc], uri: 'http://wrong'}, {arches: [default], search: ['http://a', 'http://b']}]
  security: [{arches: [default], uri: 'http://s'}]
  disable_suites: [backports]";
    scratch.cloud_config(body).clean();
    assert_eq!(
        scratch.read(DEB822),
        "Types: deb\nURIs: mirror+file:/etc/apt/mirrors/debian.list\nSuites: bookworm bookworm-updates\nComponents: main\n\n\
         Types: deb\nURIs: http://s\nSuites: bookworm-security\nComponents: main\n"
    );
    assert_eq!(scratch.read("etc/apt/mirrors/debian.list"), "http://a\tpriority:1\nhttp://b\tpriority:2\n");
    assert!(scratch.read(ONE_LINE).starts_with('#'));
}

#[test]
fn an_image_that_keeps_its_sources_or_has_mirror_lists_is_respected() {
    for (setting, list) in [("preserve_sources_list", None), ("generate_mirrorlists", Some("http://m\n"))] {
        let scratch = bookworm();
        scratch.put("etc/cloud/cloud.cfg", format!("apt: {{{setting}: true}}")).put(ONE_LINE, "as it was\n");
        scratch.cloud_config("apt: {primary: [{arches: [default], uri: 'http://m'}]}").clean();
        assert_eq!(scratch.read(ONE_LINE), "as it was\n");
        assert_eq!(scratch.texts("etc/apt/mirrors/debian.list").values().next().map(String::as_str), list);
    }
}

#[test]
fn a_suite_is_disabled_in_the_sources_that_are_there_or_in_a_given_list() {
    let scratch = bookworm();
    scratch
        .put(ONE_LINE, "deb [arch=amd64 a=b] http://a bookworm-updates main\ndeb http://a bookworm main\n");
    scratch.put(DEB822, "Types: deb\nSuites: bookworm-updates\n");
    scratch.cloud_config("apt: {disable_suites: [$RELEASE-updates]}").clean();
    assert_eq!(
        scratch.read(ONE_LINE),
        "# deb [arch=amd64 a=b] http://a bookworm-updates main\ndeb http://a bookworm main\n"
    );
    assert_eq!(scratch.read(DEB822), "Types: deb\nSuites: bookworm-updates\nEnabled: no\n");

    let scratch = bookworm();
    let list = r"## template:jinja\ndeb {{mirror}} {{codename}} main\ndeb $SECURITY $RELEASE-security main";
    scratch.cloud_config(&format!("apt: {{sources_list: \"{list}\", disable_suites: [security]}}")).clean();
    assert_eq!(
        scratch.read(ONE_LINE),
        "deb http://deb.debian.org/debian bookworm main\n# deb http://deb.debian.org/debian-security bookworm-security main\n"
    );
}

#[test]
fn a_template_that_cannot_be_filled_in_leaves_the_sources() {
    let scratch = bookworm();
    scratch.put(ONE_LINE, "deb http://a bookworm main\n");
    scratch
        .cloud_config("apt: {sources_list: '{% for s in [1] %}deb {{s}}{% endfor %}'}")
        .exits(1)
        .says("no other Jinja");
    assert_eq!(scratch.read(ONE_LINE), "deb http://a bookworm main\n");
}

#[test]
fn a_proxys_password_is_roots_and_the_next_instance_does_not_inherit_the_proxy() {
    let scratch = bookworm();
    scratch
        .cloud_config("apt: {https_proxy: 'http://me:hunter2@p', conf: 'APT::Get::Fix-Broken \"true\";'}")
        .clean()
        .hides("hunter2");
    scratch.assert_private("hunter2");
    assert!(scratch.read("etc/apt/apt.conf.d/94cloud-init-config").ends_with("Fix-Broken \"true\";\n"));
    scratch.reboot().cloud_config("").exits(0);
    assert!(scratch.has(PROXY));
    scratch.apply_user_data("two", &[], "#cloud-config\nhostname: a").exits(0);
    assert!(scratch.texts("etc/apt").is_empty());
}

#[test]
fn a_source_that_cannot_be_completed_costs_only_itself() {
    let scratch = Scratch::new();
    let body = "apt: {sources: {a: {source: deb http://a $RELEASE main}, b: {source: 'deb [signed-by=$KEY_FILE] http://b c d'}, \
                c: {source: deb http://c d e}}}";
    scratch.cloud_config(body).exits(1).says("VERSION_CODENAME").says("neither `key` nor `keyid`");
    assert_eq!(scratch.texts("etc/apt").into_keys().collect::<Vec<_>>(), ["etc/apt/sources.list.d/c.list"]);
}
