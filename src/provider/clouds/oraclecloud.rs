//! Oracle Cloud Infrastructure.

use anyhow::Result;
use serde_json::{Value, json};

use crate::base::Node;
use crate::config::Context;
use crate::instance::{Field, NetworkData};
use crate::network::Mac;
use crate::provider::service::{Answers, Cloud, Route, Service};
use crate::provider::{Fetched, detect};
use crate::system::Machine;

pub static ORACLE: Cloud = Cloud {
    aliases: &["oracle"],
    known_as: "oracle",
    ..Cloud::new(
        "oraclecloud",
        |context| detect::dmi_is(context, "chassis_asset_tag", &["OracleCloud.com"]),
        |_| &SERVICE,
    )
};

static SERVICE: Service = Service {
    addresses: &["http://169.254.169.254", "http://[fd00:c1::a9fe:a9fe]"],
    prefix: "opc/v2/",
    last_resorts: &["http://169.254.169.254/opc/v1"],
    headers: &[("authorization", "Bearer Oracle")],
    routes: |_, wants| wants.network.then_some(Route::json(NICS)).into_iter().collect(),
    ..Service::json("Oracle", INSTANCE, parse)
};

const INSTANCE: &str = "instance/";
const NICS: &str = "vnics/";
const MTU: u32 = 9000;
const ATTRIBUTES: &[(&str, &str)] = &[
    ("AVAILABILITY_DOMAIN", "availabilityDomain"),
    ("COMPARTMENT_ID", "compartmentId"),
    ("FAULT_DOMAIN", "faultDomain"),
    ("HOSTNAME", "hostname"),
    ("INSTANCE_ID", "id"),
    ("INSTANCE_SHAPE", "shape"),
    ("REGION_ID", "canonicalRegionName"),
];

fn parse(mut answers: Answers<'_>) -> Result<Fetched> {
    let context = answers.request.context;
    let about = answers.document(INSTANCE, &[Field::Metadata]);
    answers.set_id(about.text_at("id"))?;
    answers.set_hostname(INSTANCE, about.text_at("hostname"));
    answers.add_keys(INSTANCE, about.at("metadata.ssh_authorized_keys"));
    answers.user_data_in(INSTANCE, &about, "metadata.user_data");
    answers.decode_user_data(true);
    answers.keep_all_but(&about, &["metadata", "extendedMetadata"]);
    answers.keep("availability-zone", about.text_at("ociAdName"));
    answers.attributes_in("ORACLECLOUD", &about, ATTRIBUTES);

    let listed = answers.document(NICS, &[Field::Network]);
    if has_iscsi_root(&context.machine) {
        answers.instance.network =
            Some(NetworkData { file: "the iSCSI root".into(), network: None, has_warnings: false });
        return answers.done();
    }
    let wants_all =
        context.config.image.boolean(&["datasource", "Oracle", "configure_secondary_nics"]) == Some(true);
    // On bare metal the further ones are VLANs, whose addresses no NIC has.
    let is_there =
        |vnic: &Node| context.machine.nics().iter().any(|nic| nic.mac.is_some() && nic.mac == mac_of(vnic));
    let wanted =
        listed.items().enumerate().filter(|(index, vnic)| *index == 0 || (wants_all && is_there(vnic)));
    let nics: serde_json::Map<_, _> =
        wanted.map(|(index, vnic)| (format!("nic{index}"), nic(context, vnic, index == 0))).collect();
    answers.set_network(NICS, &json!({ "version": 2, "ethernets": nics }));
    answers.done()
}

/// The initramfs has set its link up, and nothing else may.
fn has_iscsi_root(machine: &Machine) -> bool {
    !machine.list("sys/firmware/ibft").is_empty() || machine.has_klibc_network()
}

fn mac_of(vnic: &Node) -> Option<Mac> {
    vnic.text_at("macAddr")?.parse().ok()
}

fn nic(Context { machine, .. }: &Context, vnic: &Node, is_primary: bool) -> Value {
    let mut nic = json!({ "match": { "macaddress": vnic.text_at("macAddr") }, "mtu": MTU });
    // A `net_failover` NIC shares its address with the two beneath it.
    let mut twins = machine.nics();
    twins.retain(|nic| nic.mac == mac_of(vnic));
    let upper =
        twins.iter().find(|nic| !machine.path(&format!("sys/class/net/{}/master", nic.name)).exists());
    if let Some(upper) = upper.filter(|_| twins.len() > 1) {
        nic["match"] = json!({ "name": upper.name });
    }
    let (ipv4, ipv6) = (vnic.text_at("privateIp"), vnic.items_at("ipv6Addresses").filter_map(Node::text));
    if is_primary {
        nic[if ipv4.is_some() { "dhcp4" } else { "dhcp6" }] = true.into();
        return nic;
    }
    let within =
        |address: &str, block: &str| Some(format!("{address}/{}", vnic.text_at(block)?.split_once('/')?.1));
    let ipv4 = ipv4.and_then(|address| within(address, "subnetCidrBlock"));
    nic["addresses"] =
        ipv4.into_iter().chain(ipv6.filter_map(|address| within(address, "ipv6SubnetCidrBlock"))).collect();
    nic
}
