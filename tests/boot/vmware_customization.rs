//! Guest Customization under systemd. The host is a stand-in; one scenario has Tools' own code unpack the package.

use std::fs;
use std::process::Command;

use crate::harness::{Guest, Identity, Lab};
use crate::{rpctool, tools};

const MAC: &str = "00:50:56:00:00:01";
const ADDRESS: &str = "192.0.2.30";
const HOST: &str = "/var/vmware-host";
const ANSWERED: &str = "4 0,4 103,4 104,5 0";

/// With no `#!` line and with carriage returns, as a browser may send it.
const SCRIPT: &str = "echo $1 $(uname -n) >>/root/calls\r\n! [ -e /root/fail ]\r\n";
const IMAGES_NETWORK: &str = "/etc/systemd/network/image.network";
/// Does what VMware's launcher does.
const LAUNCHER: &str = "#!/bin/sh
rm /.guest-customization-post-reboot-pending && sh /root/.customization/customize.sh postcustomization
";

fn package(hostname: &str, marker: &str) -> [(&'static str, String); 4] {
    let settings = format!(
        "[NETWORK]\nHOSTNAME = {hostname}\n[NIC-CONFIG]\nNICS = NIC1
[NIC1]\nMACADDR = {MAC}\nBOOTPROTO = static\nIPADDR = {ADDRESS}\nNETMASK = 255.255.255.0
[PASSWORD]\n-PASS = aHVudGVyMg==\n[CUSTOM-SCRIPT]\nSCRIPT-NAME = script1.bat
[MISC]\nMARKER-ID = {marker}\nDEFAULT-RUN-POST-CUST-SCRIPT = yes\n"
    );
    [
        ("nics.txt", "1".into()),
        ("script1.bat", SCRIPT.into()),
        ("scripts/post-customize-guest.sh", LAUNCHER.into()),
        ("cust.cfg", settings),
    ]
}

/// A VM named `image` with a key and an address of no use, where `hand_over` runs once the online stage is over.
fn guest<'lab>(lab: &'lab Lab, hand_over: &str) -> Guest<'lab> {
    let mut guest = Guest::new(lab);
    guest.dmi("sys_vendor", "VMware, Inc.").dmi("product_uuid", "42101a2b-0000-4000-8000-000000000001");
    guest.file("/usr/bin/vmware-rpctool", format!("#!/bin/sh\n{}\n", rpctool::script(HOST)));
    guest.file(&format!("{HOST}/guestinfo.metadata"), format!("public-keys: [{}]", lab.public_key()));
    guest.file(&format!("{HOST}/guestinfo.userdata"), "#cloud-config\nbootcmd: [echo boot >>/root/calls]\n");
    guest.file(
        "/etc/systemd/system/tools.service",
        format!(
            "[Unit]\nAfter=multi-user.target firstlight-online.service\nFailureAction=poweroff
[Service]\nType=oneshot\nStandardOutput=journal+console\nExecStart={hand_over}
[Install]\nWantedBy=multi-user.target\n"
        ),
    );
    guest.file(IMAGES_NETWORK, "[Match]\nName=en*\n[Network]\nAddress=198.51.100.9/24\n");
    guest.prepare("chmod 755 /usr/bin/vmware-rpctool; echo image >/etc/hostname");
    guest.prepare("systemctl --quiet preset tools.service").nic(MAC);
    guest
}

/// Waits until the package is answered and its commands have run. Gives the states that the host was told,
/// and the calls of the script and of `bootcmd`, both since the last time.
fn outcome(guest: &Guest<'_>) -> [String; 2] {
    guest.sudo("while [ -e /run/vmware-imc ] || systemctl list-jobs | grep -q firstlight; do sleep 1; done");
    let states =
        format!("grep ^deployPkg {HOST}/requests | cut -d' ' -f2,3 | paste -sd,; : >{HOST}/requests");
    [guest.sudo(&states), guest.sudo("paste -sd, /root/calls; : >/root/calls")]
}

#[track_caller]
fn assert_customized(guest: &Guest<'_>) {
    assert_eq!(outcome(guest), [ANSWERED, "boot,precustomization image,postcustomization web1"]);
    let status = guest.status();
    assert_eq!((&status["status"], &status["first_boot"]), (&"done".into(), &true.into()), "{status:#}");
    assert_eq!(Identity::of(guest).nics[MAC].addresses, ["192.0.2.30/24"]);
    assert!(guest.sudo("grep ^root: /etc/shadow").starts_with("root:$"));
}

fn guest_with_packages(lab: &Lab) -> Guest<'_> {
    let mut guest = guest(lab, "/bin/sh /opt/hand-over first");
    guest.file(
        "/opt/hand-over",
        "cd /opt/$1; to=/run/vmware-imc; mkdir $to; cp nics.txt script1.bat scripts/* $to
         cp cust.cfg $to/cust.cfg.tmp; mv $to/cust.cfg.tmp $to/cust.cfg",
    );
    for (folder, hostname, marker) in [("first", "web1", "1"), ("again", "web2", "1"), ("next", "web3", "2")]
    {
        for (name, contents) in package(hostname, marker) {
            guest.file(&format!("/opt/{folder}/{name}"), contents);
        }
    }
    guest
}

#[test]
fn a_package_ends_the_wait_for_the_network_that_it_brings() {
    let lab = Lab::enter();
    let mut guest = guest_with_packages(&lab);
    guest.file(
        "/etc/systemd/system/tools.service",
        "[Service]\nExecStart=sh -c 'until grep -qs wait-for-network /run/firstlight/status.json; do sleep 1; done; \
         sleep 2; sh /opt/hand-over first'\n[Install]\nWantedBy=multi-user.target\n",
    );
    guest.prepare(&format!("rm {IMAGES_NETWORK}")).boot("debian", ADDRESS);

    let [states, calls] = outcome(&guest);
    assert!(states.ends_with(",5 0"), "{states}");
    assert_eq!(calls, "precustomization image,boot,postcustomization web1");
    assert_eq!(guest.status()["status"], "done");
}

#[test]
fn a_late_package_is_answered_and_so_is_each_later_one() {
    let lab = Lab::enter();
    let mut guest = guest_with_packages(&lab);
    assert_customized(guest.boot("debian", ADDRESS));

    guest.sudo("sh /opt/hand-over again");
    assert_eq!(outcome(&guest), [ANSWERED, ""], "the marker is the same");
    guest.sudo("sh /opt/hand-over next");
    assert_eq!(outcome(&guest), [ANSWERED, "precustomization web2,postcustomization web3"]);
    guest.sudo("touch /root/fail; sh /opt/hand-over first");
    assert_eq!(outcome(&guest)[0], "4 0,4 103,4 104,4 100");
    assert_eq!(guest.status()["status"], "error");
    guest.sudo("sh /opt/hand-over first");
    assert_eq!(outcome(&guest), ["4 0,4 103,4 104,4 100", ""], "the script has still not succeeded");
}

#[test]
#[ignore = "downloads open-vm-tools with apt-get, on Debian 12"]
fn debians_open_vm_tools_hands_over_a_package() {
    let downloads = tempfile::tempdir().unwrap();
    let fetch = "apt-get download open-vm-tools libmspack0 && for deb in *.deb; do dpkg -x $deb .; done";
    tools::run(Command::new("sh").args(["-ec", fetch]).current_dir(&downloads));

    let lab = Lab::enter();
    // The library that vmtoolsd's plugin calls once the host has sent the file. Its own reports reach no host.
    let deploy = "import ctypes
tools = ctypes.CDLL('/opt/libDeployPkg.so.0')
libc = ctypes.CDLL(None)
# Only VMware lets any process use its port. QEMU's needs the privilege, and then refuses the reports.
assert libc.iopl(3) == 0
log = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p)(lambda level, text: print(text, flush=True))
tools.DeployPkg_SetLogger(log)
DELEGATED = 1
assert tools.DeployPkg_DeployPackageFromFileEx(b'/opt/package') == DELEGATED
";
    let mut guest = guest(&lab, "env LD_LIBRARY_PATH=/opt python3 -X faulthandler /opt/deploy.py");
    for library in ["libDeployPkg.so.0", "libvmtools.so.0", "libmspack.so.0"] {
        let bytes = fs::read(downloads.path().join("usr/lib/x86_64-linux-gnu").join(library)).unwrap();
        guest.file(&format!("/opt/{library}"), bytes);
    }
    guest.file("/opt/deploy.py", deploy).file("/opt/package", deployment(&cabinet(&package("web1", "1"))));
    guest.file("/etc/cloud/cloud.cfg", "disable_vmware_customization: false\n");
    assert_customized(guest.prepare("ln -s firstlight /usr/bin/cloud-init").boot("debian", ADDRESS));
}

/// What the host sends: a header of 512 bytes, with the command that Tools runs if it hands nothing over.
fn deployment(cabinet: &[u8]) -> Vec<u8> {
    let mut bytes = b"VMWAREDEPLOYPKG_\x01\0\0\0\0\0\0\0".to_vec();
    bytes.extend([512 + cabinet.len() as u64, 512, cabinet.len() as u64, 0].map(u64::to_le_bytes).concat());
    bytes.extend(b"/bin/false");
    bytes.resize(512, 0);
    [&bytes, cabinet].concat()
}

/// A Microsoft cabinet with one folder and one block, not compressed.
fn cabinet(files: &[(&str, String)]) -> Vec<u8> {
    let long = |value: usize| u32::try_from(value).unwrap().to_le_bytes().to_vec();
    let short = |value: usize| u16::try_from(value).unwrap().to_le_bytes().to_vec();
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for (name, contents) in files {
        let name = format!("{}\0", name.replace('/', "\\")).into_bytes();
        entries.extend([long(contents.len()), long(data.len()), vec![0; 8], name].concat());
        data.extend(contents.bytes());
    }
    let (entries_at, block_at) = (44, 44 + entries.len());
    let block = [long(0), short(data.len()), short(data.len()), data].concat();
    let places = [0, block_at + block.len(), 0, entries_at, 0].map(long).concat();
    let counts = [1, files.len(), 0, 0, 0].map(short).concat();
    let folder = [long(block_at), short(1), short(0)].concat();
    [b"MSCF".to_vec(), places, vec![3, 1], counts, folder, entries, block].concat()
}
