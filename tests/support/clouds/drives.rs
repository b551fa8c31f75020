//! The drive of each platform that has one.

use std::path::Path;

use serde_json::json;

use super::super::images::{Kind, make_image};
use super::super::tools;
use super::*;

pub const ALL: [&Drive; 7] =
    [&CLOUDSTACK, &IBM_CLOUD, &IBM_CLASSIC, &KUBEVIRT, &KUBEVIRT_NOCLOUD, &POWER_VS, &PROXMOX];

/// Every machine is `web-1` with the id `d-1`, has [`KEY_A`], and is at 192.0.2.10.
pub struct Drive {
    pub name: &'static str,
    /// As for a [`Cloud`].
    pub evidence: &'static [(&'static str, &'static str)],
    pub label: &'static str,
    /// As Afterburn writes it.
    pub hostname: Option<&'static str>,
    pub attributes: &'static str,
    pub files: fn() -> Files,
}

impl Drive {
    pub fn make(&self, out: &Path) {
        let files = (self.files)();
        let files: Vec<_> = files.iter().map(|(name, body)| (name.as_str(), body.as_bytes())).collect();
        let is_fat = self.name == IBM_CLASSIC.name;
        make_image(if is_fat { Kind::Fat16 } else { Kind::Iso }, self.label, &files, out);
        if is_fat {
            tools::run(tools::command("fatlabel").arg("--volume-id").arg(out).arg("9796932E"));
        }
    }

    /// With the drive and no other evidence.
    pub fn bare_machine(&self) -> Scratch {
        let vm = Scratch::new();
        vm.put("usr/lib/firstlight/config.d/vm.yaml", "user: root\nhost_key_types: []\nrenderer: networkd\n");
        self.make(&vm.put("root/.profile", "").dmi("product_uuid", UUID).nic("eth0", MAC).device("sr0"));
        vm
    }

    pub fn show_evidence<'a>(&self, vm: &'a Scratch) -> &'a Scratch {
        self.evidence.iter().fold(vm, |vm, (name, value)| {
            if name.contains('/') { vm.fact(name, value) } else { vm.dmi(name, value) }
        })
    }

    pub fn general_name(&self) -> &'static str {
        if self.label == "cidata" { "nocloud" } else { "openstack" }
    }

    pub fn attribute_lines(&self) -> Vec<String> {
        attribute_lines(self.name.trim_end_matches("-configdrive"), self.attributes)
    }
}

fn config_drive() -> Files {
    let meta = json!({"uuid": "d-1", "hostname": "web-1", "name": "short", "instance_type": "u1", "public_keys": {"mine": KEY_A}});
    let network = json!({
        "links": [{"id": "l0", "name": "eth0", "type": "phy", "ethernet_mac_address": MAC}],
        "networks": [{"id": "n0", "link": "l0", "type": "ipv4", "ip_address": "192.0.2.10", "netmask": "255.255.255.0", "routes": []}],
        "services": [],
    });
    let files = [
        ("meta_data.json", &*meta.to_string()),
        ("network_data.json", &network.to_string()),
        ("user_data", USER_DATA),
    ];
    beneath("openstack/latest/", &files)
}

fn nocloud(meta_data: &str, user_data: &str, vendor_data: &str) -> Files {
    let network = format!(
        "version: 1\nconfig:\n- type: physical\n  name: eth0\n  mac_address: '{MAC}'\n  subnets:
  - {{type: static, address: 192.0.2.9, netmask: 255.255.255.0}}\n  - {{type: static, address: 192.0.2.10, netmask: 255.255.255.0}}\n"
    );
    beneath(
        "",
        &[
            ("meta-data", meta_data),
            ("user-data", user_data),
            ("vendor-data", vendor_data),
            ("network-config", &network),
        ],
    )
}

pub const CLOUDSTACK: Drive = Drive {
    name: "cloudstack-configdrive",
    evidence: &[],
    label: "config-2",
    hostname: None,
    attributes: "AVAILABILITY_ZONE=zone-1 INSTANCE_ID=i-2-7-VM LOCAL_HOSTNAME=web-1 VM_ID=d-1",
    files: || {
        let own = [
            ("availability_zone.txt", "zone-1"),
            ("instance_id.txt", "i-2-7-VM"),
            ("local_hostname.txt", "web-1"),
            ("vm_id.txt", "d-1"),
            ("public_keys.txt", KEY_A),
        ];
        [config_drive(), beneath("cloudstack/metadata/", &own)].concat()
    },
};

pub const IBM_CLOUD: Drive = Drive {
    name: "ibmcloud",
    evidence: &[("chassis_vendor", "IBM:Cloud Compute Server 1.0:bx2-2x8")],
    label: "cidata",
    hostname: Some("web-1"),
    attributes: "INSTANCE_ID=d-1 LOCAL_HOSTNAME=web-1",
    files: || {
        let vendor_data = format!(
            "Content-Type: multipart/form-data; boundary=b\nMIME-Version: 1.0\n\n--b\nContent-Type: text/cloud-config\n\n\
             #cloud-config\nssh_authorized_keys:\n- {KEY_A}\n\n--b--\n"
        );
        nocloud("instance-id: d-1\nlocal-hostname: web-1\n", USER_DATA, &vendor_data)
    },
};

pub const IBM_CLASSIC: Drive = Drive {
    name: "ibmcloud-classic",
    evidence: &[("proc/xen/capabilities", "")],
    label: "config-2",
    hostname: Some("short"),
    attributes: "INSTANCE_ID=d-1 LOCAL_HOSTNAME=short",
    files: config_drive,
};

pub const KUBEVIRT: Drive = Drive {
    name: "kubevirt",
    evidence: &[("sys_vendor", "KubeVirt")],
    label: "config-2",
    hostname: Some("web-1"),
    attributes: "INSTANCE_ID=d-1 HOSTNAME=web-1 INSTANCE_TYPE=u1 IPV4=192.0.2.10",
    files: config_drive,
};

pub const KUBEVIRT_NOCLOUD: Drive = Drive {
    label: "cidata",
    attributes: "INSTANCE_ID=d-1 HOSTNAME=web-1 IPV4=192.0.2.9",
    files: || {
        let meta = json!({"instance-id": "d-1", "local-hostname": "web-1", "public-keys": {"mine": KEY_A}});
        nocloud(&meta.to_string(), USER_DATA, "")
    },
    ..KUBEVIRT
};

pub const POWER_VS: Drive =
    Drive { name: "powervs", evidence: &[("proc/cmdline", "ignition.platform.id=powervs")], ..IBM_CLASSIC };

pub const PROXMOX: Drive = Drive {
    name: "proxmoxve",
    evidence: &[("proc/cmdline", "ignition.platform.id=proxmoxve")],
    label: "cidata",
    hostname: Some("web-1"),
    attributes: "INSTANCE_ID=d-1 HOSTNAME=web-1 IPV4=192.0.2.10",
    files: || {
        nocloud(
            "instance-id: d-1\n",
            &format!("{USER_DATA}hostname: web-1\nssh_authorized_keys:\n- {KEY_A}\n"),
            "",
        )
    },
};
