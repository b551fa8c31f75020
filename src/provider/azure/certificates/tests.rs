//! Bundles come from the `openssl` command, and the expected lines from `ssh-keygen`.

#[path = "../../../../tests/support/tools.rs"]
mod tools;

use std::fs;
use std::sync::LazyLock;

use super::*;

static TRANSPORT: LazyLock<Transport> = LazyLock::new(|| Transport::generate().unwrap());

const EC: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";

struct Fabric(tempfile::TempDir);

impl Fabric {
    fn new() -> Option<Self> {
        let fabric =
            tools::available(&["openssl", "ssh-keygen"]).then(|| Self(tempfile::tempdir().unwrap()))?;
        fabric.write("transport.der", STANDARD.decode(&TRANSPORT.header).unwrap());
        Some(fabric)
    }

    fn run(&self, line: &str) -> String {
        let mut words = line.split_whitespace();
        tools::run(tools::command(words.next().unwrap()).args(words).current_dir(&self.0)).trim().to_owned()
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// Adds a certificate to those that go into the bundle, and gives its fingerprint.
    fn add(&self, name: &str, options: &str) -> String {
        self.run(&format!(
            "openssl req -x509 -nodes -subj /CN={name} -keyout {name}.key -out {name} {options}"
        ));
        let earlier = fs::read(self.0.path().join("all")).unwrap_or_default();
        self.write("all", [earlier, self.read(name)].concat());
        let printed = self.run(&format!("openssl x509 -in {name} -noout -fingerprint -sha1"));
        printed.split_once('=').unwrap().1.replace(':', "")
    }

    fn add_login(&self, name: &str, options: &str) -> Key {
        let fingerprint = self.add(name, options);
        self.run(&format!("openssl pkey -in {name}.key -pubout -out public"));
        Key { fingerprint, line: self.run("ssh-keygen -i -m PKCS8 -f public") }
    }

    fn bundle(&self, options: &str) -> Vec<u8> {
        self.run(&format!("openssl pkcs12 -export -in all -passout pass: -out bundle {options}"));
        self.read("bundle")
    }

    fn reply(&self, bundle: &[u8], cipher: &str) -> Vec<u8> {
        self.write("plain", bundle);
        self.run(&format!(
            "openssl cms -encrypt -binary -keyid {cipher} -in plain -outform DER -out cms transport.der"
        ));
        let data = self.run("openssl base64 -in cms");
        format!("<CertificateFile><Format>{FORMAT}</Format><Data>{data}</Data></CertificateFile>").into()
    }

    fn keys(&self, bundle: &[u8], fingerprints: &[String]) -> Vec<Key> {
        TRANSPORT.open(&self.reply(bundle, "-aes128"), fingerprints).unwrap()
    }
}

#[test]
fn every_cipher_gives_the_line_that_ssh_keygen_gives() {
    let Some(fabric) = Fabric::new() else { return };
    let expected = [fabric.add_login("ann", "-newkey rsa:2048")];
    fabric.add("machine", EC);
    for (cipher, options) in [
        ("-des3", "-inkey machine.key -certpbe PBE-SHA1-3DES -keypbe PBE-SHA1-3DES -macalg sha1"),
        ("-aes128", "-inkey machine.key -certpbe AES-256-CBC -keypbe AES-256-CBC"),
        ("-aes256", "-inkey machine.key -legacy -certpbe PBE-SHA1-RC2-40"),
    ] {
        let reply = fabric.reply(&fabric.bundle(options), cipher);
        assert_eq!(TRANSPORT.open(&reply, &[]).unwrap(), expected, "{options}");
    }
}

#[test]
fn known_fingerprints_admit_nothing_else() {
    let Some(fabric) = Fabric::new() else { return };
    let ann = fabric.add_login("ann", EC);
    let bob = fabric.add_login("bob", "-newkey ec -pkeyopt ec_paramgen_curve:P-521");
    let bundle = fabric.bundle("-nokeys");
    assert_eq!(fabric.keys(&bundle, &[bob.fingerprint.clone(), "0".repeat(40)]), std::slice::from_ref(&bob));
    assert_eq!(fabric.keys(&bundle, &["0".repeat(40)]), []);
    assert_eq!(fabric.keys(&bundle, &[]), [ann, bob]);
}

#[test]
fn certificates_with_another_purpose_are_no_logins() {
    let Some(fabric) = Fabric::new() else { return };
    fabric.add("authority", EC);
    fabric.add("machine", &format!("{EC} -CA authority -CAkey authority.key"));
    fabric.add("TenantEncryptionCert", EC);
    assert_eq!(fabric.keys(&fabric.bundle("-inkey machine.key"), &[]), []);
}

#[test]
fn ed25519_is_converted_and_a_key_unknown_to_ssh_costs_only_itself() {
    let Some(fabric) = Fabric::new() else { return };
    fabric.add("odd", "-newkey ed448");
    fabric.add("ann", "-newkey ed25519");
    let [key] = &fabric.keys(&fabric.bundle("-nokeys"), &[])[..] else { panic!("expected one key") };
    fabric.write("line", &key.line);
    assert!(fabric.run("ssh-keygen -l -f line").ends_with("(ED25519)"));
    fabric.run("openssl pkey -in ann.key -pubout -outform DER -out public");
    let blob = STANDARD.decode(key.line.split_once(' ').unwrap().1).unwrap();
    assert_eq!(blob.last_chunk::<32>(), fabric.read("public").last_chunk());
}

/// The command always encodes the empty password as two zero bytes, so this MAC is added by hand.
#[test]
fn an_empty_password_of_no_bytes_is_accepted() {
    let Some(fabric) = Fabric::new() else { return };
    let expected = [fabric.add_login("ann", EC)];
    let unsigned = fabric.bundle("-nokeys -certpbe NONE -nomac");
    fabric.write("content", &unsigned[30..]);
    let key = text::hex(&openssl::sha::sha1(&[[3; 64], [b's'; 64]].concat()));
    fabric.run(&format!("openssl mac -digest SHA1 -macopt hexkey:{key} -binary -in content -out mac HMAC"));
    let sha1_digest = b"\x30\x2d\x30\x21\x30\x09\x06\x05\x2b\x0e\x03\x02\x1a\x05\x00\x04\x14";
    let body = [&unsigned[4..], sha1_digest, &fabric.read("mac"), b"\x04\x08ssssssss"].concat();
    let length = u16::try_from(body.len()).unwrap().to_be_bytes();
    assert_eq!(fabric.keys(&[b"\x30\x82", &length, &body[..]].concat(), &[]), expected);
}

#[test]
fn no_data_is_no_keys_and_bad_data_is_an_error() {
    let open =
        |inner: &str| TRANSPORT.open(format!("<CertificateFile>{inner}</CertificateFile>").as_bytes(), &[]);
    assert_eq!(open("").unwrap(), []);
    assert_eq!(open("<Data/>").unwrap(), []);
    for (inner, cause) in [
        ("<Data>!</Data>", "base64"),
        ("<Data>AAAA</Data>", "cannot decrypt"),
        ("<Format>CertificatesNonPfxPackage</Format><Data>AAAA</Data>", "NonPfx"),
    ] {
        assert!(open(inner).unwrap_err().to_string().contains(cause), "{inner}");
    }
    assert!(TRANSPORT.open(b"<html/>", &[]).is_err());
}
