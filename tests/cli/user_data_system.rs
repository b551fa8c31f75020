//! The cloud-config keys that set up the system, beneath a root that is not the running one.

use crate::meta_data;
use crate::scratch::{Ran, Scratch};

const PEM: &str = r#""-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----""#;
const TOOLS: [&str; 9] = [
    "systemctl",
    "mount",
    "swapon",
    "apt-get",
    "update-ca-certificates",
    "update-ca-trust",
    "growpart",
    "sfdisk",
    "resize2fs",
];

/// Boots as the instance `id`, and makes sure that none of the system's tools was run.
#[track_caller]
fn boot(scratch: &Scratch, id: &str, config: &str) -> Ran {
    for tool in TOOLS.iter().filter(|tool| !scratch.path("bin").join(tool).exists()) {
        scratch.stand_in(tool, &format!("touch {}", scratch.path("ran").display()));
    }
    let meta_data = meta_data(id, "web1.example.org", &[]);
    let seed =
        scratch.seed(&[("meta-data", &meta_data), ("user-data", &format!("#cloud-config\n{config}\n"))]);
    let ran = scratch.reboot().apply(&seed);
    assert!(!scratch.path("ran").exists());
    ran
}

#[test]
fn etc_hosts_is_rewritten_on_every_boot_from_a_simple_template_if_there_is_one() {
    let scratch = Scratch::new();
    for _ in 0..2 {
        boot(scratch.put("etc/hosts", "10.0.0.1 old\n"), "one", "manage_etc_hosts: true").clean();
        let hosts = scratch.read("etc/hosts");
        assert!(
            hosts.contains("\n127.0.1.1 web1.example.org web1\n127.0.0.1 localhost\n")
                && !hosts.contains("old")
        );
    }
    let template = "etc/cloud/templates/hosts.debian.tmpl";
    scratch.put(template, "## template:jinja\n{#\nwhy\n-#}\n10.0.0.2 {{fqdn}} {{ hostname }}\n");
    boot(&scratch, "one", "manage_etc_hosts: true").clean();
    assert_eq!(scratch.read("etc/hosts"), "10.0.0.2 web1.example.org web1\n");
    scratch.put(template, "## template:jinja\n{% if x %}{% endif %}\n");
    boot(&scratch, "one", "manage_etc_hosts: true").says("was not used");
}

#[test]
fn localhost_replaces_only_its_own_line() {
    let scratch = Scratch::new();
    boot(scratch.put("etc/hosts", "127.0.0.1 localhost"), "one", "manage_etc_hosts: localhost").clean();
    boot(&scratch, "two", "manage_etc_hosts: localhost\nfqdn: db.example.net").clean();
    assert_eq!(
        scratch.read("etc/hosts"),
        "127.0.0.1 localhost\n127.0.1.1 db.example.net db # Written by Firstlight.\n"
    );
}

#[test]
fn ntp_configures_the_preferred_client_that_is_installed() {
    let scratch = Scratch::new();
    let config = "ntp: {servers: [a.example], pools: [b.example]}";
    boot(
        scratch
            .put("usr/lib/systemd/system/ntpsec.service", "")
            .put("etc/ntpsec/ntp.conf", "tos minclock 4 minsane 3\npool x\n"),
        "one",
        "ntp: {servers: [old]}",
    )
    .clean();
    boot(&scratch, "two", config).clean();
    let ntpsec = scratch.read("etc/ntpsec/ntp.conf");
    assert_eq!(
        ntpsec.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>(),
        ["pool b.example iburst", "server a.example iburst"]
    );
    assert!(!ntpsec.contains("old"));

    boot(scratch.put("usr/lib/systemd/system/systemd-timesyncd.service", ""), "three", config).clean();
    assert!(
        scratch.read("etc/systemd/timesyncd.conf.d/firstlight.conf").ends_with("NTP=a.example b.example\n")
    );

    scratch
        .put("usr/lib/systemd/system/chrony.service", "")
        .put("etc/chrony/chrony.conf", "confdir /etc/chrony/conf.d\npool x\n");
    boot(&scratch, "four", "ntp: {enabled: false, servers: [a.example]}").clean();
    assert!(!scratch.has("etc/chrony/conf.d"));
    boot(&scratch, "five", config).clean();
    assert_eq!(scratch.read("etc/chrony/chrony.conf"), "confdir /etc/chrony/conf.d\n#pool x\n");
    assert_eq!(
        scratch.read("etc/chrony/conf.d/firstlight.conf"),
        "pool b.example iburst\nserver a.example iburst\n"
    );
}

#[test]
fn certificates_go_where_the_distribution_looks() {
    let scratch = Scratch::new();
    scratch.put("etc/ca-certificates.conf", "# all\nmozilla/a.crt\n!mozilla/b.crt\n");
    boot(&scratch, "one", &format!("ca-certs: {{remove-defaults: true, trusted: [{PEM}, {PEM}]}}")).clean();
    assert_eq!(scratch.read("etc/ca-certificates.conf"), "# all\n!mozilla/a.crt\n!mozilla/b.crt\n");
    let one = format!("ca_certs: {{trusted: {PEM}}}");
    boot(&scratch, "two", &one).clean();
    assert_eq!(scratch.texts("usr/local/share/ca-certificates").len(), 1);
    boot(scratch.put("etc/os-release", "ID=fedora\n"), "three", &one).clean();
    assert!(scratch.read("etc/pki/ca-trust/source/anchors/firstlight-1.crt").ends_with("CERTIFICATE-----\n"));
}

#[test]
fn mounts_replace_only_their_own_lines_and_cannot_stop_the_boot() {
    let scratch = Scratch::new();
    scratch.put("etc/fstab", "LABEL=root / ext4 defaults 0 1");
    boot(&scratch, "one", "mounts: [[sdz, /old], [sdy, /]]").says("that line stays");
    let config = "mount_default_fields: [null, null, xfs]\nmounts: [[sdb.1, /my data/], [sdc, /gone], [sdc], [ephemeral0, null],
        ['nas:/x', /x, nfs, ro, 0, 0], [vdd, none, swap, sw, 0, 0]]";
    boot(&scratch, "two", config).clean();
    let expected = [
        "LABEL=root / ext4 defaults 0 1",
        "/dev/sdb1\t/my\\040data\txfs\tdefaults,nofail,comment=firstlight\t0\t2",
        "nas:/x\t/x\tnfs\tro,nofail,_netdev,comment=firstlight\t0\t0",
        "/dev/vdd\tnone\tswap\tsw,nofail,comment=firstlight\t0\t0",
    ];
    assert_eq!(scratch.read("etc/fstab").lines().collect::<Vec<_>>(), expected);
    assert!(scratch.has("my data") && !scratch.has("gone"));
    boot(scratch.put("etc/fstab", "# edited\n"), "two", config).clean();
    assert_eq!(scratch.read("etc/fstab"), "# edited\n");
}

#[test]
fn packages_wait_for_the_roots_own_boot_and_nothing_grows() {
    let scratch = Scratch::new();
    let config = "apt_upgrade: true\npackages: [a, [b, 1.10]]\nntp: {}\ngrowpart: {mode: auto}\nresize_rootfs: noblock";
    boot(&scratch, "one", config).exits(1).says("none is installed");
    boot(scratch.put("usr/bin/apt-get", ""), "two", config).clean();
    let summary = scratch.step("packages")["summary"].to_string();
    assert!(
        ["update", "upgrade", "install"]
            .iter()
            .all(|verb| summary.contains(&format!("package-{verb} waits"))),
        "{summary}"
    );
    assert!(scratch.step("ntp-install")["summary"].to_string().contains("ntp-install waits"));
}

#[test]
fn the_final_message_is_logged_on_every_boot() {
    let scratch = Scratch::new();
    for _ in 0..2 {
        let said =
            boot(&scratch, "one", "final_message: $DATASOURCE ${version} is up after $UPTIME at $timestamp")
                .clean();
        said.says(concat!("nocloud ", env!("CARGO_PKG_VERSION"), " is up after ")).hides("$");
    }
}

#[test]
fn coreos_units_are_placed_masked_and_unmasked() {
    let scratch = Scratch::new();
    let config = "coreos: {etcd2: {name: x}, units: [{name: a.service, content: A, command: start, drop-ins: [{name: 1.conf, content: B}]},
        {name: b.service, mask: true}, {name: 10-c.network, runtime: true, content: C}]}";
    boot(&scratch, "one", config).exits(0).says("`coreos.etcd2` is not supported");
    for (path, text) in [
        ("etc/systemd/system/a.service", "A"),
        ("etc/systemd/system/a.service.d/1.conf", "B"),
        ("run/systemd/network/10-c.network", "C"),
    ] {
        assert_eq!(scratch.read(path), text);
    }
    assert_eq!(
        scratch.root.join("etc/systemd/system/b.service").read_link().unwrap().to_str(),
        Some("/dev/null")
    );
    boot(&scratch, "one", "coreos: {units: [{name: b.service, content: D}]}").clean();
    assert_eq!(scratch.read("etc/systemd/system/b.service"), "D");
    assert!(!scratch.has("dev/null"));
}

#[test]
fn a_bad_value_is_named_by_its_key_and_never_quoted() {
    let scratch = Scratch::new();
    let config = "manage_etc_hosts: hunter2\nntp: {servers: ['hunter2 x']}\nca_certs: {trusted: [hunter2]}\npackages: [--hunter2]
mounts: [[sdb, hunter2], [\"a\\nhunter2\", /a]]\ngrowpart: {mode: hunter2}\nresize_rootfs: hunter2
coreos: {units: [{name: ../hunter2.service, content: x}, {content: hunter2}]}";
    let keys = [
        "manage_etc_hosts",
        "ntp.servers[0]",
        "ca_certs.trusted[0]",
        "packages[0]",
        "mounts[0]",
        "mounts[1]",
        "growpart.mode",
        "resize_rootfs",
        "coreos.units[0].name",
        "coreos.units[1]",
    ];
    keys.iter().fold(boot(&scratch, "one", config).exits(1).hides("hunter2"), |ran, key| {
        ran.says(&format!("`{key}` "))
    });
    assert_eq!(scratch.read("etc/hostname"), "web1\n");
}

#[test]
fn a_coreos_config_puts_the_platforms_addresses_into_the_environment() {
    let scratch = Scratch::new();
    scratch.put("etc/environment", "COREOS_PRIVATE_IPV4=10.0.0.1\nLANG=C\n");
    let user_data = "#cloud-config\ncoreos: {units: []}\n";
    scratch
        .apply(&scratch.seed(&[("meta-data", "local-ipv4: 192.0.2.7"), ("user-data", user_data)]))
        .exits(0);
    assert_eq!(scratch.read("etc/environment"), "LANG=C\nCOREOS_PRIVATE_IPV4=192.0.2.7\n");
}
