//! Every cloud through the same tests, each in a network namespace where a mock holds its addresses.

#[path = "../support/mod.rs"]
mod support;
use support::*;

mod drives;
mod faults;
mod hotplug;
mod own_link;
mod particulars;
mod provisioning;
mod vm;

/// Makes a test of `$check` for each cloud.
macro_rules! for_each_cloud {
    ($($check:ident),+) => {$(
        mod $check {
            crate::for_each_cloud!(@tests $check:
                akamai AKAMAI, aliyun ALIYUN, aws AWS, cloudstack CLOUDSTACK, digitalocean DIGITALOCEAN,
                exoscale EXOSCALE, gcp GCP, hetzner HETZNER, lxd LXD, oraclecloud ORACLE, packet PACKET,
                scaleway SCALEWAY, upcloud UPCLOUD, vultr VULTR);
        }
    )+};
    (@tests $check:ident: $($name:ident $cloud:ident),+) => {$(
        #[test]
        fn $name() {
            crate::namespace::in_namespace(|| super::$check(&crate::clouds::$cloud));
        }
    )+};
}
use for_each_cloud;
