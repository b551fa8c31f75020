//! The keys that a first boot shows on the console: `ssh.emit_keys_to_console`, the two blacklists,
//! `no_ssh_fingerprints` and `authkey_hash`.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use openssl::hash::{MessageDigest, hash};

use super::authorized_keys::{gives_a_login, has_a_key};
use crate::base::join_lines;
use crate::base::text::hex;
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::ssh::PublicKey;
use crate::steps::passwords::was_set_for_anyone;
use crate::steps::{Inputs, Keys, Module, Step, line};
use crate::system::host_keys::KeyType;

const WORK: Work = Work::new("console-keys", Frequency::Instance);
const RULE: &str = "#############################################################";

pub struct Console {
    shows_login_keys: bool,
    /// For those keys. `None` is SHA-256.
    digest: Option<String>,
    shows_host_keys: bool,
    no_fingerprint_of: Vec<String>,
    no_key_of: Vec<String>,
}

impl Module for Console {
    const STEPS: &'static [Step] = &[
        Step::new("login-key-fingerprints", Phase::Settings, 2, login_keys)
            .modules(&["ssh_authkey_fingerprints"])
            .keys(&["no_ssh_fingerprints", "authkey_hash"]),
        Step::new("host-key-fingerprints", Phase::Settings, 2, host_keys)
            .modules(&["keys_to_console"])
            .keys(&["ssh_fp_console_blacklist", "ssh_key_console_blacklist"]),
    ];

    fn read(keys: &mut Keys<'_>) -> Self {
        const DIGESTS: [&str; 6] = ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"];
        let digest = keys.optional("authkey_hash", "a hash such as `sha256` or `md5`", |node| {
            Some(line(node)?.to_ascii_lowercase()).filter(|name| DIGESTS.contains(&name.as_str()))
        });
        Self {
            shows_login_keys: keys.boolean("no_ssh_fingerprints") != Some(true),
            digest: digest.filter(|name| name != "sha256"),
            shows_host_keys: keys.section("ssh", |keys| keys.boolean("emit_keys_to_console")) != Some(false),
            no_fingerprint_of: keys.words("ssh_fp_console_blacklist"),
            no_key_of: keys.words("ssh_key_console_blacklist"),
        }
    }
}

impl Console {
    /// As `ssh-keygen -l -E` prints it. A FIPS system has no MD5, and gets the usual one.
    fn fingerprint(&self, key: &PublicKey) -> String {
        let other = self.digest.as_deref().and_then(|name| {
            let sum = hash(MessageDigest::from_name(name)?, key.blob()).ok()?;
            let pairs = || sum.chunks(1).map(hex).collect::<Vec<_>>().join(":");
            Some(format!(
                "{}:{}",
                name.to_uppercase(),
                if name == "md5" { pairs() } else { BASE64_STANDARD_NO_PAD.encode(sum) }
            ))
        });
        other.unwrap_or_else(|| key.fingerprint())
    }
}

fn show(inputs: &Inputs<'_>, plan: &mut Plan, what: &str, lines: impl FnOnce() -> Vec<String>) {
    // What is missing from the user-data may forbid it.
    if inputs.context.root.is_live() && !inputs.user_data.is_incomplete {
        plan.when_due(WORK.of(what), |plan| {
            let lines = lines();
            plan.summary = if lines.is_empty() { "" } else { "shown" }.into();
            Ok(Vec::from_iter((!lines.is_empty()).then(|| Action::Console(join_lines(lines)))))
        });
    }
}

fn login_keys(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let console = &inputs.config().console;
    let users = inputs.current.keys.iter().filter(|_| console.shows_login_keys);
    let keys = users
        .flat_map(|(user, keys)| keys.iter().filter(|key| gives_a_login(key)).map(move |key| (user, key)));
    let describe = |(user, key): (_, &PublicKey)| {
        format!("key of {user}: {} {} {}", key.kind(), console.fingerprint(key), key.comment())
    };
    let none = (console.shows_login_keys && !has_a_key(inputs.current)).then(|| {
        let has_password = was_set_for_anyone(inputs.engine)
            || inputs.config().users.accounts.iter().any(|(_, account)| account.has_usable_password());
        format!("no account was given an SSH key{}", if has_password { "" } else { " or a password" })
    });
    show(inputs, plan, "login", || keys.map(describe).chain(none).collect());
    Ok(())
}

/// In the blocks that tools look for in cloud-init's console output.
fn host_keys(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    let console = &inputs.config().console;
    let blocks = || {
        let read = |kind: KeyType| {
            let key = PublicKey::parse(inputs.context.root.text(&format!("{}.pub", kind.path())).trim());
            Some((kind.name().to_uppercase(), key.ok()?))
        };
        let keys: Vec<_> =
            [KeyType::Ecdsa, KeyType::Ed25519, KeyType::Rsa].into_iter().filter_map(read).collect();
        if keys.is_empty() || !console.shows_host_keys {
            return Vec::new();
        }
        let but = |kinds: &[String]| {
            keys.iter().filter(|(_, key)| !kinds.iter().any(|it| it == key.kind())).collect::<Vec<_>>()
        };
        let mut lines = vec![RULE.to_owned(), "-----BEGIN SSH HOST KEY FINGERPRINTS-----".into()];
        for (kind, key) in but(&console.no_fingerprint_of) {
            let comment = Some(key.comment()).filter(|it| !it.is_empty()).unwrap_or("no comment");
            lines.push(format!("{} {} {comment} ({kind})", key.bits(), key.fingerprint()));
        }
        lines.extend(
            ["-----END SSH HOST KEY FINGERPRINTS-----", RULE, "-----BEGIN SSH HOST KEY KEYS-----"]
                .map(String::from),
        );
        lines.extend(but(&console.no_key_of).into_iter().map(|(_, key)| key.to_string()));
        lines.push("-----END SSH HOST KEY KEYS-----".into());
        lines
    };
    show(inputs, plan, "host", blocks);
    Ok(())
}
