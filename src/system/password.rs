//! Sets passwords. They are hashed here, so that no PAM quality rule can refuse the owner's choice.

use anyhow::{Result, anyhow, ensure};
use sha_crypt::{PasswordHasher, ShaCrypt};

use super::useradd::{adopt_databases, shadow_tool};
use super::{Root, Writer, is_privileged};
use crate::instance::AccountName;

/// libxcrypt refuses longer ones at login.
const LONGEST: usize = 511;

/// SHA-512 crypt, which every distribution accepts, FIPS mode included.
pub fn hash(clear: &[u8]) -> Result<String> {
    ensure!(clear.len() <= LONGEST, "the password is longer than the limit of {LONGEST} bytes");
    // Twelve bytes are the sixteen characters of salt that crypt(3) reads.
    let mut salt = [0; 12];
    openssl::rand::rand_bytes(&mut salt)?;
    let hash = ShaCrypt::default().hash_password_with_salt(clear, &salt);
    Ok(hash.map_err(|error| anyhow!("hashing: {error}"))?.as_str().to_owned())
}

/// Twenty characters, none of which can be taken for another.
pub fn random() -> Result<String> {
    const ALPHABET: &[u8; 32] = b"abcdefghijkmnpqrstuvwxyz23456789";
    let mut bytes = [0; 20];
    openssl::rand::rand_bytes(&mut bytes)?;
    Ok(bytes.iter().map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect())
}

pub fn present_hash(root: &Root, user: &AccountName) -> Option<String> {
    let shadow = root.text("/etc/shadow");
    shadow.lines().find_map(|line| {
        Some(line.strip_prefix(user.as_str())?.strip_prefix(':')?.split(':').next()?.to_owned())
    })
}

pub fn set(root: &Root, writer: &mut Writer<'_>, user: &AccountName, hash: &str) -> Result<()> {
    if is_privileged() {
        shadow_tool(root, "chpasswd")?.args(["--encrypted"]).input(format!("{user}:{hash}\n")).run()?;
    } else {
        // `chpasswd` has no `--prefix` before shadow 4.14.
        shadow_tool(root, "usermod")?.args(["--password", hash, "--", user.as_str()]).run()?;
    }
    adopt_databases(writer)
}

/// Makes the user choose a new password at the next login.
pub fn expire(root: &Root, writer: &mut Writer<'_>, user: &AccountName) -> Result<()> {
    shadow_tool(root, "chage")?.args(["--lastday", "0", "--", user.as_str()]).run()?;
    adopt_databases(writer)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    fn the_systems_crypt_agrees_with_the_hash() {
        let hash = super::hash("pä ss:word".as_bytes()).unwrap();
        let perl = Command::new("perl")
            .args(["-e", "print crypt($ARGV[0], $ARGV[1])", "pä ss:word", &hash])
            .output();
        assert_eq!(String::from_utf8(perl.unwrap().stdout).unwrap(), hash);
    }
}
