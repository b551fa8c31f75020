//! The keys that concern SSH: who may log in, and the host's own keys.

pub mod authorized_keys;
pub mod console;
pub mod host_keys;
pub mod import;
pub mod sshd;

use super::reader::{is_boolean, is_number};
use super::{Keys, Module, Step};
use crate::base::{Node, Secret};
use crate::ssh::{self, PublicKey};
use crate::system::host_keys::{GivenKey, KeyType};

pub struct Ssh {
    /// For the default user, beside the platform's.
    pub authorized_keys: Vec<PublicKey>,
    pub allow_platform_keys: bool,
    pub disable_root: bool,
    pub disable_root_options: Option<String>,
    pub password_auth: Option<bool>,
    pub host_keys: Vec<GivenKey>,
    pub delete_host_keys: bool,
    pub host_key_types: Option<Vec<KeyType>>,
}

impl Module for Ssh {
    const STEPS: &'static [Step] = &[authorized_keys::STEP, host_keys::STEP];

    fn read(keys: &mut Keys<'_>) -> Self {
        keys.boolean("ssh_quiet_keygen");
        let password_auth = keys.filled("ssh_pwauth").and_then(|node| password_auth(keys, node));
        let types = keys.each("ssh_genkeytypes", |keys, name, node| {
            node.text().and_then(KeyType::by_name).or_else(|| {
                keys.warn(name, node, "was ignored: the types are `ed25519`, `ecdsa` and `rsa`");
                None
            })
        });
        Self {
            authorized_keys: public_keys(keys),
            allow_platform_keys: keys.boolean("allow_public_ssh_keys").unwrap_or(true),
            disable_root: keys.boolean("disable_root").unwrap_or(true),
            disable_root_options: keys.filled("disable_root_opts").and_then(|node| key_options(keys, node)),
            password_auth,
            host_keys: keys.section("ssh_keys", |keys| Some(host_keys(keys))).unwrap_or_default(),
            delete_host_keys: keys.boolean("ssh_deletekeys").unwrap_or(true),
            host_key_types: Some(types).filter(|types| !types.is_empty()),
        }
    }
}

/// `ssh_authorized_keys`, at the top or of one user. One bad key costs that key.
pub fn public_keys(keys: &mut Keys<'_>) -> Vec<PublicKey> {
    let lists = keys.each("ssh_authorized_keys", |keys, name, node| {
        // An unquoted key whose comment holds `: ` reads as a mapping.
        let rejoined = match node.entries() {
            Some([only]) if ssh::parse_keys(&only.key).iter().any(Result::is_ok) => Some(only.rejoined()),
            _ => None,
        };
        let text =
            rejoined.as_deref().or(node.text()).or_else(|| keys.expected(name, node, "a public key"))?;
        let parsed = ssh::parse_keys(text).into_iter();
        Some(
            parsed
                .filter_map(|key| {
                    key.map_err(|error| _ = keys.warn(name, node, &format!("was skipped: {error}"))).ok()
                })
                .collect::<Vec<_>>(),
        )
    });
    lists.concat()
}

fn password_auth(keys: &mut Keys<'_>, node: &Node) -> Option<bool> {
    const WHAT: &str = "true, false or `unchanged`";
    let text = node.text().filter(|_| node.boolean().is_some() || !is_number(node));
    let text = text.or_else(|| keys.expected("ssh_pwauth", node, WHAT))?;
    if node.boolean().is_none() && !text.eq_ignore_ascii_case("unchanged") {
        keys.warn("ssh_pwauth", node, &format!("was ignored: it is not {WHAT}"));
    }
    node.boolean()
}

/// `disable_root_opts`, less the spaces beside its commas: to sshd, a space outside quotes ends the options.
fn key_options(keys: &mut Keys<'_>, node: &Node) -> Option<String> {
    const ANY_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
    let text = node.text().filter(|_| !is_boolean(node) && !is_number(node));
    let text = text.or_else(|| keys.expected("disable_root_opts", node, "text"))?;
    let (mut is_quoted, mut previous) = (false, ' ');
    let each = text.split(|c| {
        is_quoted ^= c == '"' && previous != '\\';
        previous = c;
        c == ',' && !is_quoted
    });
    let options = each.map(str::trim).filter(|option| !option.is_empty()).collect::<Vec<_>>().join(",");
    if PublicKey::parse(&format!("{options} {ANY_KEY}")).is_ok_and(|key| key.options() == options) {
        return Some(options);
    }
    keys.warn("disable_root_opts", node, "is not a list of key options, so the usual ones are used")
        .hint("put commas between them, and double quotes around a value");
    None
}

fn host_keys(keys: &mut Keys<'_>) -> Vec<GivenKey> {
    let names = [
        (KeyType::Ed25519, ["ed25519_private", "ed25519_public", "ed25519_certificate"]),
        (KeyType::Ecdsa, ["ecdsa_private", "ecdsa_public", "ecdsa_certificate"]),
        (KeyType::Rsa, ["rsa_private", "rsa_public", "rsa_certificate"]),
    ];
    let given = |(kind, [private, public, certificate]): (KeyType, [&'static str; 3])| {
        let Some(text) = keys.text(private).filter(|text| !text.trim().is_empty()) else {
            for key in [public, certificate] {
                keys.filled(key).into_iter().for_each(|node| {
                    _ = keys.warn(key, node, &format!("was ignored: there is no `{private}`"))
                });
            }
            return None;
        };
        let private = Secret::new(format!("{}\n", text.trim()));
        Some(GivenKey { kind, private, public: keys.line(public), certificate: keys.line(certificate) })
    };
    names.into_iter().filter_map(given).collect()
}
