//! The shipped binary, against scratch roots and machines.

#[path = "../support/mod.rs"]
mod support;
use support::*;

mod account_defaults;
mod accounts;
mod afterburn;
mod apt;
mod as_written;
mod bad_input;
mod check;
mod cloud_init;
mod cloud_init_files;
mod cloud_init_network;
mod commands;
mod config_drive;
mod detection;
mod disks;
mod failed_steps;
mod files;
mod generated;
mod histories;
mod host_keys;
mod ignored_keys;
mod image_settings;
mod install;
mod lifecycle;
mod limits;
mod lockouts;
mod mending;
mod module_lists;
mod network;
mod network_data;
mod network_secrets;
mod nocloud;
mod retries;
mod schema;
mod settings;
mod sshd_config;
mod unusable_data;
mod user_data;
mod user_data_system;
mod vmware;

use scratch::{KEY_A, Scratch};

const NETWORK_DIR: &str = "etc/systemd/network";

fn meta_data(id: &str, hostname: &str, keys: &[&str]) -> String {
    format!("instance-id: {id}\nlocal-hostname: {hostname}\npublic-keys: {keys:?}\n")
}

fn network_config(nic: &str, address: &str) -> String {
    format!("version: 2\nethernets:\n  {nic}: {{addresses: [{address}]}}\n")
}

impl Scratch {
    /// A NoCloud seed folder with these two files and empty user-data.
    fn nocloud(&self, meta_data: &str, network_config: &str) -> String {
        self.seed(&[("meta-data", meta_data), ("user-data", ""), ("network-config", network_config)])
    }

    /// A seed for the instance `one`, named `web1`, with one key and 192.0.2.10 on eth0.
    fn usual_seed(&self) -> String {
        self.nocloud(&meta_data("one", "web1", &[KEY_A]), &network_config("eth0", "192.0.2.10/24"))
    }

    fn apply(&self, seed: &str) -> scratch::Ran {
        self.run(&["apply", "--seed", seed])
    }

    fn network_text(&self) -> String {
        self.texts(NETWORK_DIR).into_values().collect()
    }
}
