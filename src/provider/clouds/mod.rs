//! The platforms that are read from a metadata service alone, one in each file.

mod akamai;
mod aliyun;
mod aws;
mod cloudstack;
pub(super) mod digitalocean;
mod gcp;
mod hetzner;
mod lxd;
mod oraclecloud;
mod packet;
mod scaleway;
mod tree;
mod upcloud;
mod vultr;

pub use digitalocean::DigitalOcean;

use super::service::Cloud;

pub static ALL: [&Cloud; 14] = [
    &akamai::AKAMAI,
    &aliyun::ALIYUN,
    &aws::AWS,
    &aws::LOOK_ALIKE,
    &cloudstack::CLOUDSTACK,
    &cloudstack::EXOSCALE,
    &gcp::GCP,
    &hetzner::HETZNER,
    &lxd::LXD,
    &oraclecloud::ORACLE,
    &packet::PACKET,
    &scaleway::SCALEWAY,
    &upcloud::UPCLOUD,
    &vultr::VULTR,
];
