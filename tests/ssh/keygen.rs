//! Agreement with OpenSSH's own tool.

use std::fs;
use std::path::Path;

use super::*;

fn keygen(dir: &Path, arguments: &[&str]) -> String {
    tools::run(tools::command("ssh-keygen").current_dir(dir).args(arguments))
}

fn assert_agrees(dir: &Path, file: &str) {
    let text = fs::read_to_string(dir.join(file)).unwrap();
    let key = key(&text);
    assert_eq!(key.line(), text.trim());
    assert_eq!(key.comment(), "my laptop");
    assert_eq!(keygen(dir, &["-l", "-f", file]).split(' ').nth(1), Some(&*key.fingerprint()), "{text}");

    let start = key.kind().len() + 1;
    let end = key.line().len() - " my laptop".len();
    for at in (start + 1..end - 4).step_by(7).chain(end - 4..end) {
        let (head, tail) = key.line().split_at(at);
        assert!(PublicKey::parse(head).is_err(), "{head}");
        for gap in ["\r\n", " "] {
            assert_eq!(parse_keys(&format!("{head}{gap}{tail}")), [Ok(key.clone())], "{head}|{tail}");
        }
    }
}

#[test]
fn keys_and_certificates_of_every_type_agree() {
    if !tools::available(&["ssh-keygen"]) {
        return;
    }
    let dir = tempfile::tempdir().unwrap();
    let dir = dir.path();
    keygen(dir, &["-t", "ed25519", "-N", "", "-f", "ca"]);
    let mut names = Vec::new();
    for (kind, bits) in
        [("ed25519", "256"), ("ecdsa", "256"), ("ecdsa", "384"), ("ecdsa", "521"), ("rsa", "1024")]
    {
        let name = format!("{kind}{bits}");
        keygen(dir, &["-t", kind, "-b", bits, "-N", "", "-C", "my laptop", "-f", &name]);
        let private = fs::read_to_string(dir.join(&name)).unwrap();
        assert_eq!(parsed(&format!("{private}{KEY_A}")), [Err(KeyError::PrivateKey), Ok(KEY_A.into())]);

        let [exported] = parse_keys(&keygen(dir, &["-e", "-f", &name])).try_into().unwrap();
        assert!(
            exported.unwrap().same_key(&key(&fs::read_to_string(dir.join(format!("{name}.pub"))).unwrap()))
        );
        names.push(name);
    }

    // Making a security key needs the hardware, but its public half is a plain key and a site.
    let ecdsa = fs::read_to_string(dir.join("ecdsa256.pub")).unwrap();
    let blob = STANDARD.decode(ecdsa.split(' ').nth(1).unwrap()).unwrap();
    let security_keys = [
        line_of("sk-ssh-ed25519@openssh.com", &[&[9; 32], b"ssh:"]),
        line_of("sk-ecdsa-sha2-nistp256@openssh.com", &[b"nistp256", &blob[blob.len() - 65..], b"ssh:"]),
    ];
    for (index, line) in security_keys.iter().enumerate() {
        fs::write(dir.join(format!("sk{index}.pub")), format!("{line} my laptop\n")).unwrap();
        names.push(format!("sk{index}"));
    }

    for name in names {
        keygen(dir, &["-s", "ca", "-I", "id", "-n", "ops", &format!("{name}.pub")]);
        assert_agrees(dir, &format!("{name}.pub"));
        assert_agrees(dir, &format!("{name}-cert.pub"));
    }
}
