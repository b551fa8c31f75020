//! VMware, through stand-ins for its tools.

mod addresses;
mod arrival;
mod bad_input;
mod channel;
mod customization;
mod field_cases;
mod guestinfo;
mod kargs;
mod ovf;
mod reboots;
mod script;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::ops::Deref;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::scratch::{KEY_A, Ran, Scratch};
use crate::{NETWORK_DIR, rpctool};

const MAC: &str = "00:50:56:00:00:01";
const SECOND_MAC: &str = "00:50:56:00:00:02";
const UUID: &str = "42101a2b-0000-4000-8000-000000000001";
const CLONE_UUID: &str = "42101a2b-0000-4000-8000-000000000002";
const SECRET: &str = "hunter2-secret";
const USER_DATA: &str = "#cloud-config\n# hunter2-secret\n";
const PACKAGE: &str = "run/vmware-imc";
const STORED_USER_DATA: &str = "var/lib/firstlight/user-data";

struct Vm(Scratch);

impl Deref for Vm {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl Vm {
    /// VMware's DMI strings, two NICs, and `vmware-rpctool` before a host with no keys.
    fn new() -> Self {
        let vm = Self::without_tools();
        vm.install("vmware-rpctool");
        vm
    }

    fn without_tools() -> Self {
        let vm = Self(Scratch::new());
        vm.dmi("product_name", "VMware7,1").dmi("product_uuid", &UUID.to_uppercase());
        vm.nic("ens192", MAC).nic("ens224", SECOND_MAC);
        fs::create_dir(vm.path("host")).unwrap();
        vm
    }

    fn install(&self, program: &str) -> &Self {
        self.stand_in(program, &rpctool::script(self.path("host").to_str().unwrap()));
        self
    }

    fn host_file(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path("host").join(name), contents).unwrap();
        self
    }

    fn set(&self, key: &str, value: impl AsRef<[u8]>) -> &Self {
        self.host_file(&format!("guestinfo.{key}"), value)
    }

    fn encoded(&self, key: &str, encoding: &str, value: impl AsRef<[u8]>) -> &Self {
        self.set(key, value).set(&format!("{key}.encoding"), encoding)
    }

    fn unset(&self, key: &str) -> &Self {
        fs::remove_file(self.path(&format!("host/guestinfo.{key}"))).unwrap();
        self
    }

    fn get(&self, key: &str) -> Option<String> {
        fs::read_to_string(self.path(&format!("host/guestinfo.{key}"))).ok()
    }

    /// What the host was told since the last reboot, as opposed to asked.
    fn told(&self) -> Vec<String> {
        let requests = fs::read_to_string(self.path("host/requests")).unwrap_or_default();
        requests.lines().filter(|line| !line.starts_with("info-get ")).map(str::to_owned).collect()
    }

    /// `STATE CODE` of each status call, and `@TEXT` if it has one.
    fn states(&self) -> Vec<String> {
        let short = |request: &String| {
            let (state, log) = request.strip_prefix("deployPkg.update.state ")?.split_once(" /")?;
            Some(format!("{state}{}", log.find('@').map_or("", |at| &log[at..])))
        };
        self.told().iter().filter_map(short).collect()
    }

    fn root_entry(&self) -> Vec<String> {
        self.read("etc/shadow").lines().next().unwrap().split(':').map(str::to_owned).collect()
    }

    /// As Tools does it: under another name first.
    fn hand_over(&self, name: &str, contents: &str) -> &Self {
        let path = format!("{PACKAGE}/{name}");
        self.fact(&format!("{path}.tmp"), contents);
        fs::rename(self.machine.join(format!("{path}.tmp")), self.machine.join(path)).unwrap();
        self
    }

    /// `chage` needs root to work in another root, so a stand-in notes its arguments in the file `chage`.
    fn noting_expiry(&self) -> &Self {
        self.stand_in("chage", &format!(r#"echo "$*" >>'{}'"#, self.path("chage").display()));
        self
    }

    fn has_package(&self) -> bool {
        self.machine.join(PACKAGE).exists()
    }

    /// Guest Customization's files do not outlive this.
    fn restart(&self) -> &Self {
        self.reboot();
        let _ = fs::remove_dir_all(self.machine.join("run"));
        self.host_file("requests", "")
    }

    fn provision(&self) -> Ran {
        self.run(&["apply", "-v"]).hides(SECRET)
    }

    /// The three stages, as the units run them.
    #[track_caller]
    fn boot(&self) -> &Self {
        self.run(&["apply", "--stage=early"]).clean();
        self.later_stages()
    }

    #[track_caller]
    fn later_stages(&self) -> &Self {
        for stage in ["online", "final"] {
            if self.has(&format!("run/firstlight/{stage}-pending")) {
                self.run(&["apply", "--stage", stage]).clean();
            }
        }
        self
    }

    fn fetched(&self, key: &str) -> String {
        self.run(&["fetch", key]).clean().out.trim_end().to_owned()
    }

    /// The network files and the host name.
    fn settings(&self) -> BTreeMap<String, String> {
        self.texts(NETWORK_DIR).into_iter().chain(self.texts("etc/hostname")).collect()
    }

    #[track_caller]
    fn assert_network(&self, lines: &[&str]) {
        let text = self.network_text();
        for line in lines {
            assert!(text.contains(line), "no {line:?} in:\n{text}");
        }
    }

    #[track_caller]
    fn assert_is(&self, hostname: &str, address: &str) {
        assert_eq!(self.read("etc/hostname").trim_end(), hostname);
        self.assert_network(&[&format!("Address={address}/24"), "Gateway=192.0.2.1", MAC]);
        assert!(!self.network_text().contains("DHCP=ipv4"), "{}", self.network_text());
    }
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    openssl::base64::encode_block(bytes.as_ref())
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

fn network(address: &str) -> String {
    let nic = format!("match: {{macaddress: '{MAC}'}}, addresses: [{address}/24], gateway4: 192.0.2.1");
    format!("network: {{version: 2, ethernets: {{id0: {{{nic}}}}}}}\n")
}

fn metadata(id: &str, hostname: &str, address: &str) -> String {
    format!("instance-id: {id}\nlocal-hostname: {hostname}\npublic-keys-data: {KEY_A}\n{}", network(address))
}

fn cust_cfg(hostname: &str, address: &str) -> String {
    format!(
        "[NETWORK]\nNETWORKING = yes\nBOOTPROTO = dhcp\nHOSTNAME = {hostname}\nDOMAINNAME = example.org\n
[NIC-CONFIG]\nNICS = NIC1\n
[NIC1]\nMACADDR = {MAC}\nONBOOT = yes\nIPv4_MODE = BACKWARDS_COMPATIBLE\nBOOTPROTO = static
IPADDR = {address}\nNETMASK = 255.255.255.0\nGATEWAY = 192.0.2.1\n
[DNS]\nDNSFROMDHCP = no\nNAMESERVER|1 = 192.0.2.53\nSUFFIX|1 = example.org\n"
    )
}

fn ovf_env(properties: &[(&str, &str)]) -> String {
    let property = |(key, value): &(&str, &str)| format!(r#"<Property oe:key="{key}" oe:value="{value}"/>"#);
    let namespace = "http://schemas.dmtf.org/ovf/environment/1";
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<Environment xmlns="{namespace}" xmlns:oe="{namespace}" oe:id="">
<PropertySection>{}</PropertySection>
<Entity oe:id="other"><PropertySection>{}</PropertySection></Entity>
</Environment>"#,
        properties.iter().map(property).collect::<String>(),
        property(&("hostname", "another-vm")),
    )
}

fn cloud_director(hostname: &str, address: &str) -> String {
    ovf_env(&[
        ("vCloud_computerName", hostname),
        ("vCloud_numnics", "1"),
        ("vCloud_primaryNic", "0"),
        ("vCloud_markerid", "m-1"),
        ("vCloud_macaddr_0", MAC),
        ("vCloud_bootproto_0", "static"),
        ("vCloud_ip_0", address),
        ("vCloud_netmask_0", "255.255.255.0"),
        ("vCloud_gateway_0", "192.0.2.1"),
        ("vCloud_dns1_0", "192.0.2.53"),
        ("vCloud_dns2_0", ""),
        ("vCloud_suffix_0", "example.org"),
    ])
}
