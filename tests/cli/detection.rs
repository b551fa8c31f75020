use std::fs;

use crate::images::{Kind, make_image};
use crate::scratch::Scratch;

const AZURE_TAG: &str = "7783-7084-3265-9085-8269-3286-77";

fn detected(scratch: &Scratch) -> String {
    scratch.run(&["detect"]).clean().out.trim_end().to_owned()
}

#[test]
fn each_kind_of_evidence_beats_those_after_it() {
    if !Kind::Iso.available() {
        return;
    }
    let scratch = Scratch::new();
    scratch.run(&["detect"]).exits(3).says("no platform");
    assert_eq!(detected(scratch.dmi("chassis_asset_tag", "OpenTelekomCloud")), "openstack");
    assert_eq!(detected(scratch.dmi("product_name", "VMware7,1")), "vmware");
    make_image(Kind::Iso, "config-2", &[("openstack/latest/meta_data.json", b"{}")], &scratch.device("sr0"));
    assert_eq!(detected(&scratch), "openstack");
    assert_eq!(detected(scratch.put("var/lib/cloud/seed/nocloud/meta-data", "")), "nocloud");
    assert_eq!(detected(scratch.dmi("chassis_asset_tag", AZURE_TAG)), "azure");
    assert_eq!(detected(scratch.dmi("product_serial", "ds=nocloud;h=a")), "nocloud");
    assert_eq!(detected(scratch.fact("proc/cmdline", "ds=ConfigDrive")), "openstack");
    assert_eq!(
        detected(scratch.fact("proc/cmdline", "ignition.platform.id=azurestack ds=nocloud")),
        "azurestack"
    );
    assert_eq!(
        detected(scratch.fact("proc/cmdline", "firstlight.platform=vmware ignition.platform.id=azure")),
        "vmware"
    );
    assert_eq!(detected(scratch.put("etc/firstlight/config.d/a.yaml", "provider: nocloud")), "nocloud");
    assert_eq!(scratch.run(&["detect", "--provider", "azure"]).clean().out, "azure\n");
}

#[test]
fn a_platform_id_that_is_not_ours_does_not_end_the_search() {
    let scratch = Scratch::new();
    scratch.fact("proc/cmdline", "ignition.platform.id=qemu").dmi("product_name", "OpenStack Nova");
    assert_eq!(detected(&scratch), "openstack");
}

#[test]
fn plain_hyper_v_is_not_azure() {
    Scratch::new().dmi("sys_vendor", "Microsoft Corporation").run(&["detect"]).exits(3);
}

#[test]
fn a_configured_list_restricts_the_platforms() {
    let scratch = Scratch::new();
    scratch.dmi("chassis_asset_tag", AZURE_TAG).dmi("product_name", "VMware Virtual Platform");
    assert_eq!(detected(scratch.put("etc/firstlight/config.d/a.yaml", "platforms: [vmware]")), "vmware");
    scratch.put("etc/firstlight/config.d/a.yaml", "platforms: [nocloud]").run(&["detect"]).exits(3);
}

#[test]
fn verbose_gives_the_evidence_and_keeps_standard_output_bare() {
    let ran = Scratch::new().dmi("product_name", "OpenStack Nova").run(&["detect", "-v"]);
    assert_eq!(ran.says("DMI product_name is OpenStack Nova").out, "openstack\n");
}

#[test]
fn a_fat_label_only_in_the_boot_sector_is_found() {
    if !Kind::Fat12.available() {
        return;
    }
    let scratch = Scratch::new();
    let device = scratch.device("vdb");
    make_image(Kind::Fat12, "", &[("meta-data", b"instance-id: a"), ("user-data", b"")], &device);
    let mut image = fs::read(&device).unwrap();
    image[43..54].copy_from_slice(b"cidata     ");
    fs::write(&device, image).unwrap();
    assert_eq!(scratch.run(&["fetch", "instance_id"]).clean().out, "a\n");
}

#[test]
fn with_no_platform_apply_changes_nothing_and_status_does_not_wait() {
    let scratch = Scratch::new();
    let before = scratch.nic("eth0", "52:54:00:00:00:01").stamps(&["etc", "var", "home"]);
    scratch.run(&["apply"]).exits(3);
    scratch.run(&["fetch"]).exits(3);
    assert_eq!(scratch.stamps(&["etc", "var", "home"]), before);
    assert_eq!(
        scratch.run(&["status", "--wait", "--json"]).clean().json()["platform"],
        serde_json::Value::Null
    );
}
