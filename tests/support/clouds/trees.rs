//! The services that have a route for each value.

use serde_json::json;

use super::*;

pub const AWS: Cloud = Cloud {
    name: "aws",
    evidence: &[("sys_vendor", "Amazon EC2")],
    id: "i-0123",
    hostname: Some("other.ec2.internal"),
    attributes: "INSTANCE_ID=i-0123 INSTANCE_TYPE=t3.micro HOSTNAME=other.ec2.internal PUBLIC_HOSTNAME= \
        IPV4_LOCAL=192.0.2.10 IPV6=2001:db8::10 AVAILABILITY_ZONE=us-east-1a AVAILABILITY_ZONE_ID=use1-az4 REGION=us-east-1",
    has_vendor_data: false,
    network: &[
        "DHCP=ipv4",
        "RouteMetric=100",
        "Address=192.0.2.11/24",
        "RouteMetric=200",
        "From=198.51.100.10/32",
        "Gateway=198.51.100.1",
        "Table=101",
    ],
    round_trips: 3,
    token: Some(["/latest/api/token", "x-aws-ec2-metadata-token-ttl-seconds", "x-aws-ec2-metadata-token"]),
    files: |key| {
        let nic = |mac: &str, number, addresses, subnet| {
            let leaves =
                [("device-number", number), ("local-ipv4s", addresses), ("subnet-ipv4-cidr-block", subnet)];
            beneath(&format!("/2021-01-03/meta-data/network/interfaces/macs/{mac}/"), &leaves)
        };
        let leaves = [
            ("instance-id", "i-0123"),
            ("instance-type", "t3.micro"),
            ("hostname", "other.ec2.internal"),
            ("local-hostname", "web-1"),
            ("public-hostname", ""),
            ("local-ipv4", "192.0.2.10"),
            ("ipv6", "2001:db8::10"),
            ("placement/availability-zone", "us-east-1a"),
            ("placement/availability-zone-id", "use1-az4"),
            ("public-keys", "0=mine\n1=yours"),
            ("public-keys/0/openssh-key", key),
            ("public-keys/1/openssh-key", KEY_B),
            ("network/interfaces/macs", &format!("{SECOND_MAC}/\n{MAC}/")),
        ];
        let identity = json!({"instanceId": "i-0123", "region": "us-east-1"}).to_string();
        [
            beneath("/2021-01-03/meta-data/", &leaves),
            beneath(
                "/2021-01-03/",
                &[("user-data", USER_DATA), ("dynamic/instance-identity/document", &identity)],
            ),
            nic(MAC, "0", "192.0.2.10\n192.0.2.11", "192.0.2.0/24"),
            nic(SECOND_MAC, "1", "198.51.100.10", "198.51.100.0/24"),
        ]
        .concat()
    },
    ..USUAL
};

pub const ALIYUN: Cloud = Cloud {
    name: "aliyun",
    evidence: &[("product_name", "Alibaba Cloud ECS")],
    address: "100.100.100.200",
    id: "i-bp1",
    attributes: "HOSTNAME=web-1 IMAGE_ID=m-1 INSTANCE_ID=i-bp1 INSTANCE_TYPE=ecs.g6 IPV4_PRIVATE=192.0.2.10 \
        EIPV4=203.0.113.1 REGION_ID=cn-hangzhou VPC_ID=vpc-1 ZONE_ID=cn-hangzhou-i",
    network: &["DHCP=yes", "RouteMetric=100", "RouteMetric=200"],
    round_trips: 3,
    token: Some([
        "/latest/api/token",
        "x-aliyun-ecs-metadata-token-ttl-seconds",
        "x-aliyun-ecs-metadata-token",
    ]),
    files: |key| {
        let leaves = [
            ("instance-id", "i-bp1"),
            ("hostname", "web-1"),
            ("image-id", "m-1"),
            ("instance/instance-type", "ecs.g6"),
            ("private-ipv4", "192.0.2.10"),
            ("public-ipv4", ""),
            ("eipv4", "203.0.113.1"),
            ("region-id", "cn-hangzhou"),
            ("vpc-id", "vpc-1"),
            ("zone-id", "cn-hangzhou-i"),
            ("public-keys", "0/\nmine/\nyours/"),
            ("public-keys/0/openssh-key", key),
            ("public-keys/mine/openssh-key", key),
            ("public-keys/yours/openssh-key", KEY_B),
            ("network/interfaces/macs", &format!("{SECOND_MAC}/\n{MAC}/")),
            (&format!("network/interfaces/macs/{MAC}/ipv6s"), "[2001:db8::10]"),
        ];
        [
            beneath("/latest/meta-data/", &leaves),
            beneath("/latest/", &[("user-data", USER_DATA), ("vendor-data", VENDOR_DATA)]),
        ]
        .concat()
    },
    ..USUAL
};

fn router(version: &str, key: &str) -> Files {
    let leaves = [
        ("instance-id", "5f1c"),
        ("vm-id", "5f1c"),
        ("local-hostname", "web-1"),
        ("public-hostname", "web.example"),
        ("availability-zone", "zone-1"),
        ("service-offering", "Small"),
        ("cloud-identifier", "CloudStack-1"),
        ("local-ipv4", "192.0.2.10"),
        ("public-ipv4", "203.0.113.1"),
        ("public-keys", &format!("{key}\n{KEY_B}\n")),
    ];
    [
        beneath(&format!("/{version}/meta-data/"), &leaves),
        beneath(&format!("/{version}/"), &[("user-data", USER_DATA)]),
    ]
    .concat()
}

pub const CLOUDSTACK: Cloud = Cloud {
    name: "cloudstack-metadata",
    evidence: &[
        ("product_name", "CloudStack KVM Hypervisor"),
        ("run/systemd/netif/leases/1", "SERVER_ADDRESS=192.0.2.1\n"),
    ],
    address: "192.0.2.1",
    id: "5f1c",
    hostname: None,
    attributes: "INSTANCE_ID=5f1c VM_ID=5f1c LOCAL_HOSTNAME=web-1 PUBLIC_HOSTNAME=web.example AVAILABILITY_ZONE=zone-1 \
        SERVICE_OFFERING=Small CLOUD_IDENTIFIER=CloudStack-1 IPV4_LOCAL=192.0.2.10 IPV4_PUBLIC=203.0.113.1",
    has_vendor_data: false,
    has_password_server: true,
    files: |key| router("latest", key),
    ..USUAL
};

pub const EXOSCALE: Cloud = Cloud {
    name: "exoscale",
    evidence: &[("product_name", "Exoscale Compute Platform")],
    id: "5f1c",
    attributes: "INSTANCE_ID=5f1c VM_ID=5f1c LOCAL_HOSTNAME=web-1 PUBLIC_HOSTNAME=web.example AVAILABILITY_ZONE=zone-1 \
        SERVICE_OFFERING=Small CLOUD_IDENTIFIER=CloudStack-1 LOCAL_IPV4=192.0.2.10 PUBLIC_IPV4=203.0.113.1",
    has_vendor_data: false,
    has_password_server: true,
    files: |key| router("1.0", key),
    ..USUAL
};

pub const GCP: Cloud = Cloud {
    name: "gcp",
    evidence: &[("product_name", "Google Compute Engine")],
    id: "12345678901234567891",
    hostname: Some("web-1.c.shop.internal"),
    attributes: "HOSTNAME=web-1.c.shop.internal MACHINE_TYPE=projects/1/machineTypes/e2-micro IP_LOCAL_0=192.0.2.10",
    has_vendor_data: false,
    header: Some(("metadata-flavor", "Google")),
    files: |key| {
        let (own, project) = (format!("root:{key}\n"), format!("cloudinit:{KEY_B}"));
        let all = json!({"ssh-keys": own, "user-data": base64(USER_DATA), "user-data-encoding": "base64"});
        let leaves = [
            ("instance/id", "12345678901234567891"),
            ("instance/hostname", "web-1.c.shop.internal"),
            ("instance/zone", "projects/1/zones/us-east1-b"),
            ("instance/machine-type", "projects/1/machineTypes/e2-micro"),
            ("instance/network-interfaces/0/ip", "192.0.2.10"),
            ("instance/network-interfaces/0/access-configs/0/external-ip", ""),
            ("instance/attributes/?recursive=true", &all.to_string()),
            ("instance/attributes/ssh-keys", &own),
            ("instance/guest-attributes/hostkeys/ssh-ed25519", ""),
            ("project/attributes/?recursive=true", &json!({"ssh-keys": project}).to_string()),
            ("project/attributes/ssh-keys", &project),
        ];
        beneath("/computeMetadata/v1/", &leaves)
    },
    ..USUAL
};

pub const LXD: Cloud = Cloud {
    name: "lxd",
    evidence: &[("sys/class/virtio-ports/vport0p1/name", "org.linuxcontainers.incus")],
    address: "127.0.0.1",
    id: "c1",
    network: &["Address=192.0.2.10/24"],
    round_trips: 2,
    files: |key| {
        let set = [
            ("user.meta-data", &*format!("local-hostname: web-1\npublic-keys: [{key}, {KEY_B}]")),
            ("user.user-data", "#cloud-config\nhostname: outdated"),
            ("cloud-init.user-data", USER_DATA),
            ("user.vendor-data", VENDOR_DATA),
            ("cloud-init.network-config", "version: 2\nethernets: {eth0: {addresses: [192.0.2.10/24]}}"),
        ];
        let config = beneath("/1.0/config/", &set);
        let listing = json!(Vec::from_iter(config.iter().map(|(route, _)| route))).to_string();
        [
            config,
            beneath("/1.0/", &[("meta-data", "instance-id: c1\nlocal-hostname: c1"), ("config", &listing)]),
        ]
        .concat()
    },
    ..USUAL
};
