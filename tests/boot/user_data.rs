//! User-data whose commands really run.

use std::fs;

use serde_json::Value;

use crate::harness::host::Daemon;
use crate::harness::{Disc, Guest, Lab};

pub const MAC: &str = "52:54:00:00:00:01";
pub const ADDRESS: &str = "192.0.2.10";

/// A NoCloud disc for the host `node-1`, on which `@OWNER_KEY@` stands for the lab's key.
pub fn seed(lab: &Lab, more_meta_data: &str, user_data: &str, vendor_data: &str) -> Disc {
    let uplink = format!("{{match: {{macaddress: '{MAC}'}}, set-name: eth0, addresses: [{ADDRESS}/24]}}");
    let files = [
        ("meta-data", format!("instance-id: first\nlocal-hostname: node-1\n{more_meta_data}")),
        ("network-config", format!("version: 2\nethernets:\n  eth0: {uplink}\n")),
        ("user-data", user_data.to_owned()),
        ("vendor-data", vendor_data.to_owned()),
    ];
    Disc::iso("cidata", &files.map(|(name, text)| (name, text.replace("@OWNER_KEY@", &lab.public_key()))))
}

pub fn serve_dhcp() -> Daemon {
    let options = format!(
        "--keep-in-foreground --conf-file=/dev/null --pid-file= --user=root --port=0 --no-ping --leasefile-ro
         --dhcp-range={ADDRESS},static,255.255.255.0 --dhcp-host={MAC},{ADDRESS} --log-facility=/dev/null"
    );
    Daemon::spawn("dnsmasq", options.split_whitespace())
}

/// Makes `greeting.deb` in the lab's folder, and gives the `Packages` file that lists it.
pub fn make_package(lab: &Lab) -> String {
    lab.run(
        r"mkdir -p greeting/DEBIAN
          printf 'Package: greeting\nVersion: 1\nArchitecture: all\nMaintainer: nobody\nDescription: nothing\n' \
              | tee greeting/DEBIAN/control
          dpkg-deb --build greeting greeting.deb >/dev/null
          echo Filename: greeting.deb
          echo Size: $(stat -c %s greeting.deb)
          echo SHA256: $(sha256sum greeting.deb | cut -c-64)",
    ) + "\n"
}

/// Makes the guest's only source of packages a folder that holds `greeting`.
fn add_repository(lab: &Lab, guest: &mut Guest) {
    let index = make_package(lab);
    guest.file("/srv/packages/greeting.deb", fs::read(lab.dir().join("greeting.deb")).unwrap());
    guest.file("/srv/packages/Packages", index);
    guest.file("/etc/apt/sources.list", "deb [trusted=yes] file:/srv/packages ./\n");
}

/// Stand-ins for what a Kubernetes node's image holds, and a script in each of the folders.
fn add_programs(guest: &mut Guest) {
    guest.file("/usr/local/bin/kubeadm", "#!/bin/sh\ncp \"$3\" /var/kubeadm-config\n");
    guest.file("/etc/systemd/system/kubelet.service", "[Service]\nExecStart=/bin/sleep infinity\n");
    for folder in ["per-once", "per-boot", "per-instance"] {
        let script = format!("#!/bin/sh\necho {folder} >>/var/ran\n");
        guest.file(&format!("/var/lib/cloud/scripts/{folder}/note"), script);
    }
    guest.prepare("chmod +x /usr/local/bin/kubeadm /var/lib/cloud/scripts/*/note");
}

fn steps(status: &Value) -> impl Iterator<Item = &Value> {
    status["steps"].as_array().unwrap().iter()
}

fn assert_node_is_bootstrapped(guest: &Guest) {
    assert_eq!(guest.sudo("cat /run/cluster-api/bootstrap-success.complete"), "success");
    assert!(guest.sudo("cat /var/kubeadm-config").ends_with("name: 'node-1'"));
    assert_eq!(guest.sudo("stat -c %a /run/kubeadm/kubeadm.yaml /etc/kubernetes/pki/ca.key"), "640\n600");
    assert_eq!(guest.ssh("id -Gn"), "capi adm docker");
    assert_eq!(guest.ssh("systemctl is-active kubelet"), "active");
    let seen_by_runcmd: Value = serde_json::from_str(&guest.ssh("cat /var/status-in-runcmd")).unwrap();
    assert_eq!(seen_by_runcmd["status"], "running");
}

fn assert_only_the_failing_script_failed(guest: &Guest) {
    let status = guest.status();
    assert_eq!(status["status"], "error", "{status:#}");
    let troubled = steps(&status).filter(|step| step["status"] == "error" || step["status"] == "degraded");
    assert_eq!(troubled.map(|step| &step["name"]).collect::<Vec<_>>(), ["scripts"], "{status:#}");

    let commands = steps(&status).flat_map(|step| step["commands"].as_array().unwrap());
    let failed: Vec<_> = commands.filter(|command| command["exit_code"] != 0).collect();
    let [failed] = failed[..] else { panic!("not one failed command: {status:#}") };
    assert_eq!(failed["exit_code"], 7);
    assert!(failed["duration_ms"].as_u64().unwrap() >= 1000, "it slept for a second: {failed}");
    let output = failed["output"].as_str().unwrap();
    assert_eq!(guest.sudo(&format!("stat -c %a {output}; cat {output}")), "600\nthe secret is 42 geese");
    assert!(!status.to_string().contains("geese") && guest.console().contains("| the secret is 42 geese"));
}

fn assert_system_is_set_up(guest: &Guest) {
    let root_bytes: u64 = guest.ssh("findmnt -nbo SIZE /").parse().unwrap();
    assert!(root_bytes > 3 << 30, "a root of 2 GiB on a disk of 4 GiB has {root_bytes} bytes");
    assert_eq!(guest.ssh("cat /var/lib/etcddisk/member"), "etcd");
    assert_eq!(guest.ssh("date -d @0 +%H:%M"), "01:00");
    assert_eq!(guest.ssh("systemctl is-active site systemd-timesyncd"), "active\nactive");
    assert_eq!(guest.ssh("timedatectl show-timesync --value -p SystemNTPServers"), "192.0.2.1");
    assert_eq!(guest.ssh("dpkg-query -Wf '${db:Status-Status}' greeting"), "installed");
    assert_eq!(guest.ssh("openssl verify /var/site.pem"), "/var/site.pem: OK");
}

#[test]
fn cluster_api_node_is_bootstrapped_once() {
    let lab = Lab::enter();
    let certificate = lab.run("openssl req -x509 -newkey ed25519 -nodes -keyout site.key -subj /CN=site");
    let vendor_data = include_str!("seeds/site.mime").replace("@CERTIFICATE@", &format!("{certificate:?}"));
    let mut guest = Guest::new(&lab);
    add_programs(&mut guest);
    add_repository(&lab, &mut guest);
    // Going through all of Debian's certificates takes the emulator over a minute.
    guest.file("/etc/ca-certificates.conf", "").prepare("rm /etc/ssl/certs/*");
    guest.file("/var/site.pem", certificate).nic(MAC).disc(Disc::ext4("etcd_disk", &[("member", "etcd")]));
    guest.disc(seed(&lab, "", include_str!("seeds/cluster-api.yaml"), &vendor_data));
    guest.expect_failure_of("firstlight-final.service").boot("capi", ADDRESS);

    assert_only_the_failing_script_failed(&guest);
    assert_node_is_bootstrapped(&guest);
    assert_system_is_set_up(&guest);
    let first = "boothook\nbootcmd first\nper-once\nper-boot\nper-boot-part\nper-instance\nfailing\nruncmd";
    assert_eq!(guest.ssh("cat /var/ran"), first);
    let blocked = u64::from_str_radix(&guest.ssh("cut -f2 /var/blocked-signals"), 16).unwrap();
    assert_eq!(blocked, 0, "a daemon that a script starts could not be stopped or reloaded");

    guest.shut_down().expect_no_failure().boot("capi", ADDRESS);
    let status = guest.status();
    assert_eq!(status["status"], "error", "the script's failure was forgotten: {status:#}");
    assert_eq!(
        guest.ssh("cat /var/ran"),
        format!("{first}\nboothook\nbootcmd first\nper-boot\nper-boot-part")
    );
    assert_system_is_set_up(&guest);
    guest.ssh("test ! -e /run/kubeadm");
}

const FORMATS_THEN_MOUNTS: &str = "#cloud-config
ssh_authorized_keys: [@OWNER_KEY@]
bootcmd: [mkfs.ext4 -q -L data /dev/vdb]
mounts: [[LABEL=data, /data]]
runcmd: [findmnt -no SOURCE /data >/var/ran]
";

#[test]
fn a_disk_formatted_in_bootcmd_is_mounted_before_runcmd() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    guest.nic(MAC).disc(Disc::blank()).disc(seed(&lab, "", FORMATS_THEN_MOUNTS, "")).boot("debian", ADDRESS);
    let status = guest.status();
    assert_eq!(status["status"], "done", "{status:#}");
    assert_eq!(guest.ssh("cat /var/ran"), "/dev/vdb");
}

const HANGS_THEN_REBOOTS: &str = "#cloud-config
ssh_authorized_keys: [@OWNER_KEY@]
write_files:
  - {path: /run/job/token, content: token}
runcmd:
  - echo began with $(cat /run/job/token) >>/var/ran
  - if mkdir /var/tried; then sync; echo runcmd hangs >/dev/console; sleep infinity; fi
  - echo ended >>/var/ran
  - reboot
";

#[test]
fn runcmd_outlasts_a_power_cut_and_may_end_in_a_reboot() {
    let lab = Lab::enter();
    let mut guest = Guest::new(&lab);
    guest.file("/etc/growroot-disabled", "").nic(MAC).disc(seed(&lab, "", HANGS_THEN_REBOOTS, ""));
    guest.power_on().wait_for_console("runcmd hangs").cut_power();
    guest.remove_discs().power_on().wait_for_power_off();

    guest.boot("debian", ADDRESS);
    assert_eq!(guest.ssh("cat /var/ran"), "began with token\nbegan with token\nended");
    let status = guest.status();
    assert_eq!(status["status"], "done", "{status:#}");
}

#[test]
fn a_script_may_have_the_name_of_another_command() {
    let lab = Lab::enter();
    let names = ["package-install", "per-instance-note", "runcmd"];
    let script =
        |name| format!("- {{filename: {name}, content: \"#!/bin/sh\\necho my-{name} | tee -a /var/ran\"}}\n");
    let user_data = "#cloud-config-archive\n- {type: text/cloud-config, content: 'packages: [greeting]'}\n"
        .to_owned()
        + &names.map(script).concat();
    let mut guest = Guest::new(&lab);
    add_programs(&mut guest);
    add_repository(&lab, &mut guest);
    guest.nic(MAC).disc(seed(&lab, "public-keys: ['@OWNER_KEY@']", &user_data, "")).boot("debian", ADDRESS);

    let status = guest.status();
    assert_eq!(status["status"], "done", "{status:#}");
    assert_eq!(guest.ssh("grep my- /var/ran"), names.map(|name| format!("my-{name}")).join("\n"));
    assert_eq!(guest.ssh("grep -cx per-instance /var/ran"), "1");
    assert!(guest.sudo("cat /var/log/firstlight/package-install.log").contains("greeting"));
    assert_eq!(guest.sudo("cat /var/log/firstlight/package-install+command.log"), "my-package-install");
}
