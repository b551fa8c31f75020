//! The services that have a few documents.

use serde_json::json;

use super::*;

pub const AKAMAI: Cloud = Cloud {
    name: "akamai",
    evidence: &[("sys_vendor", "Linode")],
    id: "4711",
    hostname: None,
    attributes: "INSTANCE_ID=4711 INSTANCE_HOST_UUID=h1 INSTANCE_LABEL=web-1 INSTANCE_REGION=us-ord INSTANCE_TYPE=g6 \
        INSTANCE_TAGS=a:b PUBLIC_IPV4_0=192.0.2.10/32 PRIVATE_IPV4_0=192.168.128.5/17 IPV6_SLAAC=2001:db8::10/128 \
        IPV6_LINK_LOCAL=fe80::10/128 IPV6_RANGE_0=2001:db8:1::/64",
    has_vendor_data: false,
    round_trips: 2,
    token: Some(["/v1/token", "metadata-token-expiry-seconds", "metadata-token"]),
    files: |key| {
        let instance = json!({
            "id": 4711, "host_uuid": "h1", "label": "web-1", "region": "us-ord", "type": "g6", "tags": ["a", "b"],
            "specs": {"vcpus": 1, "memory": 1024, "disk": 25600, "transfer": 1000, "gpus": 0},
            "backups": {"enabled": false, "status": null},
        });
        let network = json!({
            "interfaces": [],
            "ipv4": {"public": ["192.0.2.10/32"], "private": ["192.168.128.5/17"], "shared": []},
            "ipv6": {"slaac": "2001:db8::10/128", "link_local": "fe80::10/128", "ranges": ["2001:db8:1::/64"], "shared_ranges": []},
        });
        let keys = json!({"users": {"root": [key], "ada": [KEY_B]}});
        let documents = beneath("/v1/", &[("instance", instance), ("network", network), ("ssh-keys", keys)]);
        [documents, beneath("/v1/", &[("user-data", base64(USER_DATA))])].concat()
    },
    ..USUAL
};

pub const DIGITALOCEAN: Cloud = Cloud {
    name: "digitalocean",
    evidence: &[("sys_vendor", "DigitalOcean"), ("product_serial", "2756294")],
    id: "2756294",
    attributes: "HOSTNAME=web-1 REGION=ams3 IPV4_PUBLIC_0=192.0.2.10 IPV6_PUBLIC_0=2001:db8::a IPV4_ANCHOR_0=10.17.0.5 \
        IPV4_PRIVATE_0=198.51.100.10",
    network: &[
        "Address=192.0.2.10/24",
        "Address=2001:db8::a/64",
        "Address=10.17.0.5/16",
        "Address=198.51.100.10/24",
        "Gateway=192.0.2.1",
        "DNS=192.0.2.53",
    ],
    files: |key| {
        let public = json!({
            "mac": MAC, "type": "public",
            "ipv4": {"ip_address": "192.0.2.10", "netmask": "255.255.255.0", "gateway": "192.0.2.1"},
            "ipv6": {"ip_address": "2001:0DB8:0000:0000:0000:0000:0000:000A", "cidr": 64, "gateway": "2001:0DB8:0:0:0:0:0:0001"},
            "anchor_ipv4": {"ip_address": "10.17.0.5", "netmask": "255.255.0.0", "gateway": "10.17.0.1"},
        });
        let private = json!({
            "mac": SECOND_MAC, "type": "private",
            "ipv4": {"ip_address": "198.51.100.10", "netmask": "255.255.255.0", "gateway": "0.0.0.0"},
        });
        let droplet = json!({
            "droplet_id": 2756294, "hostname": "web-1", "region": "ams3", "public_keys": [key, KEY_B],
            "user_data": USER_DATA, "vendor_data": VENDOR_DATA, "dns": {"nameservers": ["192.0.2.53"]},
            "interfaces": {"public": [public], "private": [private]},
        });
        beneath("/metadata/", &[("v1.json", droplet)])
    },
    ..USUAL
};

pub const HETZNER: Cloud = Cloud {
    name: "hetzner",
    evidence: &[("sys_vendor", "Hetzner")],
    id: "42",
    attributes: "AVAILABILITY_ZONE=fsn1-dc14 HOSTNAME=web-1 INSTANCE_ID=42 PUBLIC_IPV4=192.0.2.10 REGION=eu-central \
        PUBLIC_IPV6=2001:db8::10 PRIVATE_IPV4_0=10.0.0.2",
    network: &[
        "DHCP=ipv4",
        "Address=2001:db8::10/64",
        "Gateway=fe80::1",
        "PermanentMACAddress=52:54:00:00:00:02",
    ],
    files: |key| {
        let metadata = format!(
            "availability-zone: fsn1-dc14\nhostname: web-1\ninstance-id: 42\nlocal-ipv4: ''\npublic-ipv4: 192.0.2.10
region: eu-central\npublic-keys: [{key}, {KEY_B}]\nvendor_data: {VENDOR_DATA:?}
network-config:
  version: 1
  config:
  - mac_address: {MAC}
    name: eth0
    type: physical
    subnets:
    - {{ipv4: true, type: dhcp}}
    - {{address: '2001:db8::10/64', dns_nameservers: ['2001:db8::53'], gateway: 'fe80::1', ipv6: true, type: static}}
"
        );
        let files = [
            ("metadata", &*metadata),
            ("metadata/hostname", "web-1"),
            ("metadata/public-keys", &json!([key, KEY_B]).to_string()),
            ("metadata/private-networks", &format!("- ip: 10.0.0.2\n  mac_address: {SECOND_MAC}\n")),
            ("userdata", USER_DATA),
        ];
        beneath("/hetzner/v1/", &files)
    },
    ..USUAL
};

pub const ORACLE: Cloud = Cloud {
    name: "oraclecloud",
    evidence: &[("chassis_asset_tag", "OracleCloud.com")],
    id: "ocid1.instance.oc1.phx.a1",
    attributes: "AVAILABILITY_DOMAIN=Uocm:PHX-AD-1 COMPARTMENT_ID=ocid1.tenancy.oc1..t1 FAULT_DOMAIN=FAULT-DOMAIN-3 \
        HOSTNAME=web-1 INSTANCE_ID=ocid1.instance.oc1.phx.a1 INSTANCE_SHAPE=VM.Standard REGION_ID=us-phoenix-1",
    has_vendor_data: false,
    network: &["DHCP=ipv4", "MTUBytes=9000"],
    header: Some(("authorization", "Bearer Oracle")),
    files: |key| {
        let instance = json!({
            "availabilityDomain": "Uocm:PHX-AD-1", "compartmentId": "ocid1.tenancy.oc1..t1", "faultDomain": "FAULT-DOMAIN-3",
            "hostname": "web-1", "id": "ocid1.instance.oc1.phx.a1", "shape": "VM.Standard", "canonicalRegionName": "us-phoenix-1",
            "metadata": {"ssh_authorized_keys": format!("{key}\n{KEY_B}\n"), "user_data": base64(USER_DATA), "more": {"a": 1}},
        });
        let nics = json!([
            {"macAddr": MAC, "privateIp": "192.0.2.10", "subnetCidrBlock": "192.0.2.0/24"},
            {"macAddr": SECOND_MAC, "privateIp": "198.51.100.10", "subnetCidrBlock": "198.51.100.0/24"},
        ]);
        beneath("/opc/v2/", &[("instance", instance), ("vnics", nics)])
    },
    ..USUAL
};

pub const PACKET: Cloud = Cloud {
    name: "packet",
    evidence: &[
        ("proc/cmdline", "ignition.platform.id=packet"),
        ("run/systemd/netif/state", "DNS=192.0.2.53\n"),
    ],
    address: "192.0.2.80",
    id: "6d1e",
    attributes: "HOSTNAME=web-1 PLAN=c3.small PHONE_HOME_URL=https://metadata.packet.net/phone-home \
        IPV4_PUBLIC_0=192.0.2.10 IPV4_PUBLIC_GATEWAY_0=192.0.2.1 IPV6_PUBLIC_0=2001:db8::1 IPV6_PUBLIC_GATEWAY_0=2001:db8:: \
        IPV4_PRIVATE_0=10.0.0.3 IPV4_PRIVATE_GATEWAY_0=10.0.0.2",
    has_vendor_data: false,
    network: &[
        "Mode=802.3ad",
        "Bond=bond0",
        "Address=192.0.2.10/24",
        "Address=2001:db8::1/127",
        "Destination=10.0.0.0/8",
        "DNS=192.0.2.53",
    ],
    files: |key| {
        let address = |family, public, address, netmask, gateway| json!({"id": "a", "address_family": family, "public": public, "management": true, "address": address, "netmask": netmask, "gateway": gateway});
        let device = json!({
            "id": "6d1e", "hostname": "web-1", "iqn": "iqn.1", "plan": "c3.small", "facility": "da11", "tags": [],
            "ssh_keys": [key, KEY_B], "phone_home_url": "https://metadata.packet.net/phone-home",
            "network": {
                "bonding": {"mode": 4},
                "interfaces": [{"name": "eth0", "mac": MAC, "bond": "bond0"}, {"name": "eth1", "mac": SECOND_MAC, "bond": "bond0"}],
                "addresses": [
                    address(4, true, "192.0.2.10", "255.255.255.0", "192.0.2.1"),
                    address(6, true, "2001:db8::1", "ffff:ffff:ffff:ffff:ffff:ffff:ffff:fffe", "2001:db8::"),
                    address(4, false, "10.0.0.3", "255.255.255.254", "10.0.0.2"),
                ],
            },
        });
        beneath("/", &[("metadata", &*device.to_string()), ("userdata", USER_DATA), ("phone-home", "")])
    },
    ..USUAL
};

pub const SCALEWAY: Cloud = Cloud {
    name: "scaleway",
    evidence: &[("sys_vendor", "Scaleway")],
    address: "169.254.42.42",
    id: "11aa",
    attributes: "HOSTNAME=web-1 INSTANCE_ID=11aa INSTANCE_TYPE=DEV1-S ZONE_ID=par1 IPV4_PUBLIC=192.0.2.10",
    network: &[
        "DHCP=ipv4",
        "Address=203.0.113.7/32",
        "Address=2001:db8::10/64",
        "Destination=169.254.42.42/32",
        "Gateway=fe80::1",
    ],
    files: |key| {
        let ip = |address, netmask, gateway, family| json!({"address": address, "netmask": netmask, "gateway": gateway, "family": family});
        let conf = json!({
            "id": "11aa", "hostname": "web-1", "commercial_type": "DEV1-S", "location": {"zone_id": "par1"}, "tags": [],
            "ssh_public_keys": [{"key": key}, {"key": KEY_B}], "private_ip": null, "ipv6": null,
            "public_ip": {"address": "192.0.2.10"},
            "public_ips": [
                ip("203.0.113.7", "32", "62.210.0.1", "inet"),
                ip("192.0.2.10", "32", "62.210.0.1", "inet"),
                ip("2001:db8::10", "64", "fe80::1", "inet6"),
            ],
        });
        let files = [
            ("conf?format=json", &*conf.to_string()),
            ("user_data/cloud-init", USER_DATA),
            ("vendor_data/cloud-init", VENDOR_DATA),
            ("state", ""),
        ];
        beneath("/", &files)
    },
    ..USUAL
};

pub const UPCLOUD: Cloud = Cloud {
    name: "upcloud",
    evidence: &[("sys_vendor", "UpCloud")],
    id: "00133099",
    attributes: "HOSTNAME=web-1 INSTANCE_ID=00133099 REGION=de-fra1",
    network: &["DHCP=ipv4", "Address=203.0.113.7/32", "IPv6AcceptRA=yes", "Address=198.51.100.10/24"],
    files: |key| {
        let ip = |address, family, dhcp, network| json!({"address": address, "family": family, "dhcp": dhcp, "network": network, "gateway": "", "dns": null});
        let public = [
            ip("192.0.2.10", "IPv4", true, "192.0.2.0/24"),
            ip("203.0.113.7", "IPv4", false, "203.0.113.7/32"),
            ip("2001:db8::10", "IPv6", true, "2001:db8::/64"),
        ];
        let nics = json!([
            {"mac": MAC, "type": "public", "ip_addresses": public},
            {"mac": SECOND_MAC, "type": "private", "ip_addresses": [ip("198.51.100.10", "IPv4", false, "198.51.100.0/24")]},
        ]);
        let server = json!({
            "instance_id": "00133099", "hostname": "web-1", "region": "de-fra1", "public_keys": [key, KEY_B],
            "user_data": USER_DATA, "vendor_data": VENDOR_DATA, "network": {"dns": ["192.0.2.53"], "interfaces": nics},
        });
        let files = [
            (".json", &*server.to_string()),
            ("/hostname", "web-1"),
            ("/instance_id", "00133099"),
            ("/region", "de-fra1"),
            ("/public_keys", &format!("{key}\n{KEY_B}")),
        ];
        beneath("/metadata/v1", &files)
    },
    ..USUAL
};

pub const VULTR: Cloud = Cloud {
    name: "vultr",
    evidence: &[("sys_vendor", "Vultr")],
    id: "29bea708",
    attributes: "HOSTNAME=web-1 INSTANCE_ID=42506325 REGION_CODE=EWR",
    network: &[
        "DHCP=ipv4",
        "IPv6AcceptRA=yes",
        "Address=203.0.113.7/32",
        "Address=198.51.100.10/24",
        "MTUBytes=1450",
        "DNS=108.61.10.10",
    ],
    files: |key| {
        let nics = json!([
            {"mac": MAC, "ipv4": {"address": "192.0.2.10", "netmask": "255.255.255.0", "additional": [{"address": "203.0.113.7", "netmask": "255.255.255.255"}]}},
            {"mac": SECOND_MAC, "mtu": 1450, "ipv4": {"address": "198.51.100.10", "netmask": "255.255.255.0", "additional": []}},
        ]);
        let server = json!({
            "instanceid": "42506325", "instance-v2-id": "29bea708", "hostname": "web-1", "region": {"regioncode": "EWR"},
            "public-keys": [key, KEY_B], "user-data": USER_DATA, "vendor-data": [VENDOR_DATA], "interfaces": nics,
        });
        let files = [
            (".json", &*server.to_string()),
            ("/hostname", "web-1"),
            ("/instanceid", "42506325"),
            ("/region/regioncode", "EWR"),
            ("/public-keys", &format!("{key}\n{KEY_B}")),
        ];
        beneath("/v1", &files)
    },
    ..USUAL
};
