//! Proxmox VE and KubeVirt.

use std::net::IpAddr;

use super::{Drive, NOCLOUD, OPENSTACK, hostname, member, set_attributes};
use crate::base::{text, yaml};
use crate::instance::Instance;
use crate::provider::{Request, detect};

/// Nothing tells its drive from any other, so it has to be named.
pub const PROXMOX: Drive = Drive {
    name: "proxmoxve",
    layouts: &[NOCLOUD, OPENSTACK],
    evidence: |_| None,
    may_lack_data: true,
    special_case: |_| None,
    describe: describe_proxmox,
};

pub const KUBEVIRT: Drive = Drive {
    name: "kubevirt",
    layouts: &[OPENSTACK, NOCLOUD],
    evidence: |context| detect::dmi_is(context, "sys_vendor", &["KubeVirt"]),
    may_lack_data: true,
    special_case: |_| None,
    describe: describe_kubevirt,
};

/// The static addresses of each NIC.
fn addresses(instance: &Instance) -> impl Iterator<Item = Vec<IpAddr>> {
    let interfaces = instance.network.iter().flat_map(|data| &data.network).flat_map(|it| &it.interfaces);
    interfaces.map(|interface| interface.ip.addresses.iter().map(|it| it.address.addr()).collect())
}

fn of_family<'a>(mut addresses: impl Iterator<Item = &'a IpAddr>, is_ipv4: bool) -> Option<String> {
    addresses.find(|address| address.is_ipv4() == is_ipv4).map(IpAddr::to_string)
}

/// The name and keys are only in the user-data, which `apply` reads anyway.
fn describe_proxmox(instance: &mut Instance, request: Request<'_>) {
    let given = instance.user_data.clone().filter(|data| {
        text::decode(data.bytes.expose()).is_ok_and(|text| text.trim_start().starts_with("#cloud-config"))
    });
    let mut config = yaml::Node::NULL;
    match given {
        Some(data) if request.wants.as_afterburn => instance.reading(data.name, |instance, report| {
            config = instance.parse_metadata(data.bytes.expose(), report).unwrap_or_default();
            instance.read_hostname(config.get("hostname"), report);
            instance.read_keys(config.get("ssh_authorized_keys"), report);
        }),
        Some(data) => config = yaml::parse_or_null(data.bytes.expose()),
        None => {}
    }
    let first = addresses(instance).next().unwrap_or_default();
    let values = [
        ("INSTANCE_ID", instance.id.clone()),
        ("HOSTNAME", config.text_at("hostname").map(str::to_owned).or(hostname(instance))),
        ("IPV4", of_family(first.iter().rev(), true)),
        ("IPV6", of_family(first.iter().rev(), false)),
    ];
    set_attributes(instance, "PROXMOXVE", values);
}

fn describe_kubevirt(instance: &mut Instance, _: Request<'_>) {
    let first = addresses(instance).find(|addresses| !addresses.is_empty()).unwrap_or_default();
    let values = [
        ("INSTANCE_ID", instance.id.clone()),
        ("HOSTNAME", hostname(instance)),
        ("INSTANCE_TYPE", member(instance, "instance-type")),
        ("IPV4", of_family(first.iter(), true)),
        ("IPV6", of_family(first.iter(), false)),
    ];
    set_attributes(instance, "KUBEVIRT", values);
}
