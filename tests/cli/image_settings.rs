//! What `cloud.cfg.d` and the kernel command line say about the source and the network.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::write::GzEncoder;

use crate::images::{Kind, make_image};
use crate::scratch::{AUTHORIZED_KEYS, KEY_A, Scratch};
use crate::{meta_data, network_config};

const SEED_IN_SRV: &str = "datasource_list: [NoCloud, None]\ndatasource: {NoCloud: {seedfrom: /srv/seed/}}\n";

impl Scratch {
    fn image_says(&self, yaml: &str) -> &Self {
        self.put("etc/cloud/cloud.cfg.d/90_site.cfg", yaml)
    }

    fn seed_at(&self, folder: &str, name: &str) -> &Self {
        self.put(&format!("{folder}/meta-data"), meta_data(name, name, &[KEY_A]))
            .put(&format!("{folder}/user-data"), "")
    }

    fn with_config_drive(&self) -> &Self {
        self.put("config-drive/openstack/latest/meta_data.json", r#"{"uuid": "drive", "hostname": "drive"}"#)
    }

    fn fetched(&self, key: &str) -> String {
        self.run(&["fetch", key]).clean().out.trim_end().to_owned()
    }
}

fn image_network(address: &str) -> String {
    format!("network: {{version: 2, ethernets: {{eth0: {{addresses: [{address}]}}}}}}\n")
}

#[test]
fn the_images_seed_is_used_unless_firstlight_is_told_otherwise() {
    let scratch = Scratch::new();
    scratch.image_says(SEED_IN_SRV).seed_at("srv/seed", "baked").dmi("sys_vendor", "VMware, Inc.");
    assert_eq!(scratch.run(&["fetch", "hostname", "--seed", &scratch.usual_seed()]).clean().out, "web1\n");
    scratch.run(&["apply"]).clean();
    scratch.reboot().run(&["apply"]).clean();
    assert!(scratch.read("etc/hostname") == "baked\n" && scratch.read(AUTHORIZED_KEYS).contains(KEY_A));
    scratch.seed_at("srv/own", "own").put("etc/firstlight/config.d/own.yaml", "seed: /srv/own");
    assert_eq!(scratch.fetched("hostname"), "own");
}

#[test]
fn the_files_may_be_in_the_settings_as_text_or_mappings() {
    let scratch = Scratch::new();
    scratch.put(
        "etc/cloud/cloud.cfg.d/10.cfg",
        "datasource: {NoCloud: {meta-data: {instance-id: a, local-hostname: old}}}",
    );
    scratch.image_says(
        r##"datasource:
  NoCloud:
    meta-data: {local-hostname: inline}
    user-data: "#cloud-config\nwrite_files: [{path: /user}]"
    vendor-data: {timezone: null}
    network-config: {version: 2, ethernets: {eth0: {addresses: [192.0.2.5/24]}}}
"##,
    );
    scratch.run(&["apply"]).clean();
    assert_eq!([scratch.fetched("instance_id"), scratch.fetched("hostname")], ["a", "inline"]);
    assert!(scratch.has("user") && scratch.network_text().contains("192.0.2.5/24"));
}

#[test]
fn the_image_names_the_label_or_asks_for_no_volume() {
    if !Kind::Fat12.available() {
        return;
    }
    let scratch = Scratch::new();
    let files: [(&str, &[u8]); 2] = [("meta-data", b"instance-id: disc"), ("user-data", b"")];
    make_image(Kind::Fat12, "SITE", &files, &scratch.device("vdb"));
    assert_eq!(scratch.image_says("datasource: {NoCloud: {fs_label: site}}").fetched("instance_id"), "disc");

    let scratch = Scratch::new();
    make_image(Kind::Fat12, "CIDATA", &files, &scratch.device("vdb"));
    scratch.image_says("datasource: {NoCloud: {fs_label: null}}").run(&["apply"]).exits(3);
    assert_eq!(
        scratch.put("etc/firstlight/config.d/a.yaml", "fs_label: cidata").fetched("instance_id"),
        "disc"
    );
}

#[test]
fn a_list_of_one_selects_and_a_longer_one_only_prefers() {
    for (list, platform) in [
        ("[Ec2]", "aws"),
        ("[Azure, None]", "azure"),
        ("[None]", "none"),
        ("[ConfigDrive, OpenStack, GCE, None]", "openstack"),
        ("[NoCloud, ConfigDrive, OpenNebula, Azure, OVF, MAAS, GCE, OpenStack, Ec2, LXD, None]", "nocloud"),
        ("[GCE]", "gcp"),
        ("[MAAS]", "nocloud"),
        ("[Azure, Ec2]", "nocloud"),
    ] {
        let scratch = Scratch::new();
        scratch
            .seed_at("var/lib/cloud/seed/nocloud", "a")
            .with_config_drive()
            .image_says(&format!("datasource_list: {list}"));
        assert_eq!(scratch.run(&["detect"]).clean().out.trim(), platform, "{list}");
        scratch.put("etc/firstlight/config.d/a.yaml", "platforms: [nocloud]");
        assert_eq!(scratch.run(&["detect"]).clean().out, "nocloud\n", "{list}");
    }
}

#[test]
fn a_provisioned_machine_keeps_its_source_whatever_the_image_says() {
    let others =
        ["datasource_list: [Ec2]", "datasource_list: [None]\ndatasource: {None: {metadata: {a: b}}}"];
    for settings in others.into_iter().chain([SEED_IN_SRV]) {
        for (folder, id) in [("config-drive", "drive"), ("var/lib/cloud/seed/nocloud", "first")] {
            let scratch = Scratch::new();
            if id == "drive" {
                scratch.with_config_drive()
            } else {
                scratch.seed_at(folder, id)
            };
            scratch.run(&["apply"]).clean();
            scratch.image_says(settings).seed_at("srv/seed", "baked").reboot().run(&["apply"]).exits(0);
            assert_eq!(scratch.status()["instance_id"], id, "{settings}");
            std::fs::remove_dir_all(scratch.root.join(folder)).unwrap();
            scratch.reboot().run(&["apply"]).exits(0);
            assert_eq!(scratch.status()["instance_id"], id, "{settings}");
        }
    }
}

#[test]
fn none_is_the_last_resort() {
    let none = "datasource:\n  None:\n    metadata: {local-hostname: alone}\n    userdata_raw: {write_files: [{path: /mine}]}\n";
    for list in ["", "datasource_list: [None]\n", "datasource_list: [NoCloud, None]\n"] {
        let scratch = Scratch::new();
        scratch.image_says(&format!("{list}{none}")).run(&["apply"]).clean();
        scratch.reboot().run(&["apply"]).clean();
        assert!(scratch.has("mine") && scratch.read("etc/hostname") == "alone\n", "{list}");
        assert_eq!(
            [&scratch.status()["platform"], &scratch.status()["instance_id"]],
            ["none", "iid-datasource-none"]
        );
    }
    assert_eq!(Scratch::new().image_says(none).with_config_drive().fetched("hostname"), "drive");
}

#[test]
fn only_this_platforms_other_settings_are_named() {
    let scratch = Scratch::new();
    scratch.seed_at("var/lib/cloud/seed/nocloud", "a");
    scratch
        .image_says("datasource: {Ec2: {strict_id: false, odd: 1}, MAAS: {token_secret: hush}}")
        .run(&["apply"])
        .clean();
    let ran = scratch.image_says("datasource: {NoCloud: {seedform: hush}}").run(&["fetch"]).exits(0);
    ran.says("90_site.cfg:1:24: `datasource.NoCloud.seedform` is not supported")
        .says("`seedfrom`?")
        .hides("hush");
    scratch.image_says("datasource: {NoCloud: [").run(&["detect"]).says("`datasource` was ignored");
}

#[test]
fn cloud_inits_other_kernel_arguments_are_applied_or_named() {
    for key in ["ci.ds", "ci.datasource"] {
        assert_eq!(
            Scratch::new().fact("proc/cmdline", format!("{key}=Azure")).run(&["detect"]).out,
            "azure\n"
        );
    }
    let scratch = Scratch::new();
    let line = r"ro cc: datasource: {NoCloud: {seedfrom: /srv/seed}}\nhostname: told end_cc quiet cc:write_files: %5B{path: /cc}%5D";
    scratch.seed_at("srv/seed", "a").fact("proc/cmdline", line).run(&["apply"]).clean();
    assert!(scratch.has("cc") && scratch.read("etc/hostname") == "told\n");
    scratch
        .fact("proc/cmdline", "url=http://ann:hush@h/c")
        .run(&["detect"])
        .says("`url=` was ignored")
        .hides("hush");
    scratch.fact("proc/cmdline", "url=http://h/live.iso cloud-init=disabled").run(&["detect"]).clean();
}

#[test]
fn the_kernels_network_wins_over_the_images_and_that_over_the_seeds() {
    let scratch = Scratch::new();
    let seed = scratch.usual_seed();
    let boot = |address: &str| {
        scratch.reboot().apply(&seed).clean();
        let text = scratch.network_text();
        assert!(text.contains(address) && text.matches("Address=").count() == 1, "{text}");
        assert!(scratch.run(&["fetch", "--json", "--seed", &seed]).out.contains(address));
    };
    scratch.image_says(&image_network("192.0.2.20/24"));
    boot("192.0.2.20/24");
    scratch.fact(
        "proc/cmdline",
        format!("network-config={}", STANDARD.encode(network_config("eth0", "192.0.2.30/24"))),
    );
    boot("192.0.2.30/24");
    let mut packer = GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(image_network("192.0.2.40/24").as_bytes()).unwrap();
    scratch.fact(
        "proc/cmdline",
        format!("ro network-config={} quiet", STANDARD.encode(packer.finish().unwrap())),
    );
    scratch.image_says("network: {config: disabled}");
    boot("192.0.2.40/24");
}

#[test]
fn a_slip_in_the_machines_own_network_data_never_costs_the_network() {
    let scratch = Scratch::new();
    let seed = scratch.usual_seed();
    scratch
        .fact("proc/cmdline", "network-config=%%")
        .apply(&seed)
        .exits(0)
        .says("neither base64 nor `disabled`");
    assert!(scratch.network_text().contains("192.0.2.10/24"));
    scratch
        .fact("proc/cmdline", "")
        .image_says(&image_network("192.0.2.20/24"))
        .reboot()
        .apply(&seed)
        .clean();
    for slip in [image_network("192.0.2.300/24"), "network: {version: 2".into()] {
        scratch.image_says(&slip).reboot().apply(&seed).says("90_site.cfg");
        assert!(scratch.network_text().contains("192.0.2.20/24"), "{slip}");
    }
}

#[test]
fn the_images_network_is_applied_even_if_its_source_is_absent() {
    let scratch = Scratch::new();
    let settings = format!("datasource_list: [NoCloud]\n{}", image_network("192.0.2.20/24"));
    scratch.nic("eth0", "02:00:00:00:00:01").image_says(&settings).run(&["apply"]).exits(3);
    assert!(scratch.network_text().contains("192.0.2.20/24"));
}
