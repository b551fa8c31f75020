//! Azure's mock fabric and DHCP server on the lab's bridge.

use crate::fabric::{ADDRESSES, Cloud, FALLBACK, Fabric, IMDS, LEASED, MAC};
use crate::harness::Lab;
use crate::harness::host::Daemon;

pub const ADDRESS: &str = "192.0.2.30";
pub const POOL_MAC: &str = "02:00:00:aa:00:01";
pub const SECONDARY_MAC: &str = "02:00:00:aa:00:02";

pub fn fabric(lab: &Lab) -> Fabric {
    for address in ADDRESSES {
        lab.run(&format!("ip address add {address}/32 dev br0"));
    }
    let mut cloud = Cloud::azure(&[&lab.public_key()]);
    cloud.wireserver = LEASED;
    Fabric::start(cloud)
}

/// Gives [`MAC`] this address. Only a primary NIC gets routes to the platform.
pub fn dhcp(lab: &Lab, address: &str) -> Daemon {
    let routes = ["0.0.0.0/0".to_owned(), format!("{FALLBACK}/32"), format!("{IMDS}/32")];
    let routes = routes.map(|to| format!("{to},192.0.2.1")).join(",");
    let options = format!(
        "--keep-in-foreground --conf-file=/dev/null --pid-file= --user=root --port=0 --no-ping --leasefile-ro
         --dhcp-range={ADDRESS},static,255.255.255.0 --dhcp-host={MAC},set:primary,{address}
         --dhcp-host={POOL_MAC},set:primary,192.0.2.31 --dhcp-host={SECONDARY_MAC},192.0.2.32
         --dhcp-option-force=tag:primary,245,c0:00:02:10 --dhcp-option=tag:primary,121,{routes}
         --log-dhcp --log-facility={}",
        lab.dir().join("dnsmasq.log").display()
    );
    Daemon::spawn("dnsmasq", options.split_whitespace())
}
