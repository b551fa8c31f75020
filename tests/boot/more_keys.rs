//! The keys that need the network or the system's own programs, on a local seed with slow DHCP.

use std::fs;
use std::net::UdpSocket;
use std::time::Duration;

use crate::harness::{Agent, Disc, Guest, Lab};
use crate::http::{Reply, Server};
use crate::user_data::{self, ADDRESS, MAC, make_package};

const PLAYBOOK: &str = "- {hosts: all, gather_facts: false, tasks: [raw: 'echo {{ word }} >/var/played']}\n";

/// A signed repository with `greeting`, its key server, a file and the owner's key. Gives the key's fingerprint.
fn serve(lab: &Lab) -> (Server, String) {
    fs::write(lab.dir().join("Packages"), make_package(lab)).unwrap();
    let fingerprint = lab.run(
        r#"export GNUPGHOME=$PWD/gnupg; mkdir -m 700 gnupg
           gpg -q --batch --passphrase '' --quick-gen-key lab ed25519 sign never
           printf 'Suite: bookworm\nDate: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru -d yesterday)" \
               "$(sha256sum <Packages | cut -c-64)" "$(stat -c %s Packages)" | gpg -q --clearsign >InRelease
           gpg -a --export >lookup; cp owner.pub owner.keys; echo hello >greeting.txt
           gpg --with-colons -k 2>/dev/null | grep ^fpr | cut -d: -f10; gpgconf --kill all"#,
    );
    let dir = lab.dir().to_owned();
    let server = Server::start(&["192.0.2.1:80"], move |request| {
        let name = request.path().rsplit('/').next().unwrap();
        fs::read(dir.join(name)).map_or(Reply::status(404), Reply::ok)
    });
    (server, fingerprint)
}

#[test]
fn they_are_applied_in_order_and_the_machine_powers_off_once() {
    let lab = Lab::enter_with(Agent::FirstlightOnFullImage);
    let (_server, fingerprint) = serve(&lab);
    let syslog = UdpSocket::bind("192.0.2.1:5514").unwrap();
    let user_data = include_str!("seeds/more-keys.yaml")
        .replace("@FINGERPRINT@", &fingerprint)
        .replace("@WIREGUARD_KEY@", &lab.run("openssl rand -base64 32"));
    let mut guest = Guest::new(&lab);
    guest
        .nic(MAC)
        .disc(Disc::iso("cidata", &[("meta-data", "instance-id: first"), ("user-data", &user_data)]));
    guest
        .file("/etc/firstlight/config.d/lab.yaml", "github_url: http://192.0.2.1\n")
        .file("/srv/play.yml", PLAYBOOK);
    guest
        .file("/usr/local/bin/snap", "#!/bin/sh\necho \"$*\" >>/var/snap-calls\n")
        .prepare("chmod +x /usr/local/bin/snap");

    guest.power_on().wait_for_console("waiting for a network");
    let _dhcp = user_data::serve_dhcp();
    let first_boot = guest.wait_for_power_off().console().replace('\r', "");
    assert!(!first_boot.contains("]: error: ") && !first_boot.contains("]: warning: "), "{first_boot}");

    guest.boot("debian", ADDRESS);
    assert_eq!(guest.status()["status"], "done");
    for (command, expected) in [
        (
            "grep -hx hello /var/from-bootcmd /var/log/all.log /var/downloaded",
            "hello\nhello\nhello\nhello\nhello",
        ),
        ("cat /var/seed-seen", "seed"),
        ("dpkg-query -Wf '${Status}' greeting", "install ok installed"),
        ("echo get greeting/word | debconf-communicate", "0 hello"),
        (
            "grep -v ^wait /var/snap-calls | cut -d/ -f1",
            "ack \ninstall first\ninstall last\ninstall tool --classic",
        ),
        ("locale -a | grep de_", "de_DE.utf8"),
        ("grep XKBLAYOUT /etc/default/keyboard", "XKBLAYOUT=\"de\""),
        ("wg show interfaces", "wg0"),
        ("cat /var/played /var/ran", "played\nran\nran"),
        ("tail -n2 /var/log/final.log; cat /var/log/errors.log", "out\nout\nerr"),
        ("stat -c %a /var/log/all.log /var/log/final.log", "640\n640"),
    ] {
        assert_eq!(guest.sudo(command), expected, "{command}");
    }
    let [key, fingerprint] = ["cat", "ssh-keygen -lf"]
        .map(|show| guest.sudo(&format!("{show} /etc/ssh/ssh_host_ed25519_key.pub")));
    assert!(first_boot.contains(&format!("\n{key}\n-----END SSH HOST KEY KEYS-----\n")), "{first_boot}");
    assert!(
        first_boot.contains(&format!("\n{fingerprint}\n-----END SSH HOST KEY FINGERPRINTS-----\n")),
        "{first_boot}"
    );
    assert!(
        first_boot.contains(&lab.run("ssh-keygen -lf owner.pub | cut -d' ' -f2"))
            && !guest.console().contains("HOST KEY")
    );
    guest.ssh("logger over-the-wire");
    syslog.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    assert!(syslog.recv(&mut [0; 2048]).is_ok());
}
