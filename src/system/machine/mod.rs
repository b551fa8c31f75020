//! Facts about the machine, read beneath `--machine`. Any of them may be absent.

mod cmdline;
mod network_boot;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

pub use cmdline::{Cmdline, DataSource};

use crate::base::limits;
use crate::media::{self, Device, Mounting};
use crate::network::{Mac, Nic};

pub const SYNTHETIC_DRIVER: &str = "hv_netvsc";

pub struct Machine {
    dir: PathBuf,
    real: bool,
    cmdline: OnceCell<Cmdline>,
    devices: OnceCell<Vec<Device>>,
    /// Detection asks for the same few fields many times.
    dmi: RefCell<BTreeMap<String, Option<String>>>,
    is_container: OnceCell<bool>,
}

impl Machine {
    pub fn new(dir: &Path) -> Self {
        let real = dir.canonicalize().is_ok_and(|dir| dir == Path::new("/"));
        Self {
            dir: dir.to_owned(),
            real,
            cmdline: OnceCell::new(),
            devices: OnceCell::new(),
            dmi: RefCell::default(),
            is_container: OnceCell::new(),
        }
    }

    /// Only the real machine may be touched through vsock, ports, DHCP, netlink or mounts.
    pub fn is_real(&self) -> bool {
        self.real
    }

    pub fn is_in_initramfs(&self) -> bool {
        self.path("etc/initrd-release").exists()
    }

    pub fn mounting(&self) -> Mounting {
        if self.real { Mounting::Allowed } else { Mounting::Never }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.dir.join(relative)
    }

    pub fn read(&self, relative: &str) -> Option<Vec<u8>> {
        let path = Some(self.path(relative)).filter(|path| path.is_file())?;
        limits::read_document(fs::File::open(path).ok()?).ok()
    }

    /// A small file's trimmed text, unless that is empty.
    pub fn text(&self, relative: &str) -> Option<String> {
        Some(String::from_utf8_lossy(&self.read(relative)?).trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// The sorted names in a folder.
    pub fn list(&self, relative: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(relative)).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.sort();
        names
    }

    /// A container has none: what it sees is its host's.
    pub fn dmi(&self, field: &str) -> Option<String> {
        let read = || self.text(&format!("sys/class/dmi/id/{field}")).filter(|_| !self.is_container());
        self.dmi.borrow_mut().entry(field.to_owned()).or_insert_with(read).clone()
    }

    fn is_container(&self) -> bool {
        *self.is_container.get_or_init(|| self.path("run/systemd/container").exists())
    }

    pub fn cmdline(&self) -> &Cmdline {
        self.cmdline.get_or_init(|| Cmdline::parse(&self.text("proc/cmdline").unwrap_or_default()))
    }

    /// `ds=` in the SMBIOS serial number.
    pub fn serial_data_source(&self) -> Option<DataSource> {
        Cmdline::parse(&self.dmi("product_serial")?).data_source()
    }

    /// Block devices that hold a file system, in descending name order.
    pub fn devices(&self) -> &[Device] {
        self.devices.get_or_init(|| self.devices_now())
    }

    /// As [`Self::devices`], but not from the first look.
    pub fn devices_now(&self) -> Vec<Device> {
        media::scan(&self.dir)
    }

    /// The NICs that are not bonds, VLANs, bridges or the like, with `eth2` before `eth10`.
    pub fn nics(&self) -> Vec<Nic> {
        let mut nics: Vec<Nic> =
            self.list("sys/class/net").into_iter().filter_map(|name| self.nic(name)).collect();
        // Azure's accelerated twin has the MAC of its synthetic NIC, and must never be configured.
        let synthetic: Vec<Mac> =
            nics.iter().filter(|nic| is_synthetic(nic)).filter_map(|nic| nic.mac).collect();
        nics.retain(|nic| is_synthetic(nic) || nic.mac.is_none_or(|mac| !synthetic.contains(&mac)));
        nics.sort_by_cached_key(|nic| natural_order(&nic.name));
        nics
    }

    /// Each route's NIC and destination.
    pub fn ipv4_routes(&self) -> Vec<(String, Ipv4Addr)> {
        let route = |line: &str| {
            let mut fields = line.split_whitespace();
            let (nic, destination) = (fields.next()?, u32::from_str_radix(fields.next()?, 16).ok()?);
            Some((nic.to_owned(), destination.to_ne_bytes().into()))
        };
        self.text("proc/net/route").unwrap_or_default().lines().filter_map(route).collect()
    }

    /// Of the first default route.
    pub fn gateway(&self) -> Option<Ipv4Addr> {
        self.text("proc/net/route")?.lines().find_map(|line| {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [_, "00000000", via, ..] => {
                    Some(u32::from_str_radix(via, 16).ok().filter(|via| *via != 0)?.to_ne_bytes().into())
                }
                _ => None,
            }
        })
    }

    fn nic(&self, name: String) -> Option<Nic> {
        let file = |file: &str| format!("sys/class/net/{name}/{file}");
        let uevent = self.text(&file("uevent")).unwrap_or_default();
        let stacked = ["bonding", "bridge", "tun_flags"].iter().any(|dir| self.path(&file(dir)).exists())
            || uevent.lines().any(|line| line.starts_with("DEVTYPE="));
        let has_hardware = self.path(&file("device")).exists();
        // ARPHRD_ETHER and ARPHRD_INFINIBAND.
        let wired = self.text(&file("type")).is_none_or(|kind| kind == "1" || kind == "32");
        if name == "lo" || !self.path(&file("")).is_dir() || !wired || (stacked && !has_hardware) {
            return None;
        }
        // A bond gives its own address to every member.
        let mac = self.text(&file("bonding_slave/perm_hwaddr")).or_else(|| self.text(&file("address")));
        let driver = fs::read_link(self.path(&file("device/driver"))).ok();
        let driver = driver.and_then(|link| Some(link.file_name()?.to_str()?.to_owned()));
        Some(Nic { mac: mac.and_then(|mac| mac.parse().ok()), driver, name })
    }
}

/// Whether this is one of Hyper-V's paravirtual NICs.
pub fn is_synthetic(nic: &Nic) -> bool {
    nic.driver.as_deref() == Some(SYNTHETIC_DRIVER)
}

fn natural_order(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.to_vec())).collect()
}
