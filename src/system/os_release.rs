//! Which distribution the root holds, and its defaults.

use super::files::Root;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Debian,
    RedHat,
    Suse,
    Other,
}

#[derive(Clone, Debug)]
pub struct Distribution {
    pub id: String,
    pub family: Family,
    release: String,
}

impl Distribution {
    pub fn of(root: &Root) -> Self {
        let release = Some(root.text("/etc/os-release")).filter(|text| !text.is_empty());
        Self::parse(release.unwrap_or_else(|| root.text("/usr/lib/os-release")))
    }

    /// For work that must not depend on any system.
    pub fn unknown() -> Self {
        Self::parse(String::new())
    }

    fn parse(release: String) -> Self {
        let id = shell_variable(&release, "ID").unwrap_or("linux").to_owned();
        let like = shell_variable(&release, "ID_LIKE").unwrap_or_default();
        let family = std::iter::once(id.as_str()).chain(like.split_whitespace()).find_map(|id| match id {
            "debian" | "ubuntu" => Some(Family::Debian),
            "rhel" | "fedora" | "centos" => Some(Family::RedHat),
            "suse" | "sles" | "opensuse" => Some(Family::Suse),
            _ => None,
        });
        Self { id, family: family.unwrap_or(Family::Other), release }
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        shell_variable(&self.release, name)
    }

    /// The name that apt knows this release by.
    pub fn codename(&self) -> Option<&str> {
        self.field("UBUNTU_CODENAME").or(self.field("VERSION_CODENAME"))
    }

    /// The account that the distribution's cloud images have.
    pub fn usual_user(&self) -> &str {
        match self.id.as_str() {
            _ if self.field("VARIANT_ID") == Some("coreos") => "core",
            "flatcar" | "rhcos" => "core",
            "rhel" | "centos" | "linux" => "cloud-user",
            "amzn" => "ec2-user",
            "ol" => "opc",
            id if id.starts_with("opensuse") => "opensuse",
            id => id,
        }
    }

    /// That account's groups, where they exist.
    pub fn usual_groups(&self) -> &'static [&'static str] {
        match (self.id.as_str(), self.family) {
            ("ubuntu", _) => &["adm", "cdrom", "dip", "lxd", "sudo"],
            ("fedora", _) => &["adm", "systemd-journal", "wheel"],
            (_, Family::Debian) => {
                &["adm", "audio", "cdrom", "dialout", "dip", "floppy", "netdev", "plugdev", "sudo", "video"]
            }
            (_, Family::RedHat) => &["adm", "systemd-journal"],
            (_, Family::Suse) => &["cdrom", "users"],
            (_, Family::Other) => &["wheel"],
        }
    }

    /// Whether the host name is by custom the fully qualified one.
    pub fn prefers_fqdn(&self) -> bool {
        self.family == Family::RedHat || matches!(self.id.as_str(), "photon" | "mariner" | "azurelinux")
    }
}

/// The last value given to `name` in a file of `NAME=value` lines.
pub fn shell_variable<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let value = text.lines().rev().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim_matches(['"', '\''])).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_distribution_has_its_usual_user() {
        for (release, user, fqdn) in [
            ("ID=debian", "debian", false),
            ("ID=ubuntu\nID_LIKE=debian", "ubuntu", false),
            ("ID=\"rhel\"", "cloud-user", true),
            ("ID=rocky\nID_LIKE=\"rhel centos fedora\"", "rocky", true),
            ("ID=fedora\nVARIANT_ID=coreos", "core", true),
            ("ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"", "opensuse", false),
            ("", "cloud-user", false),
        ] {
            let distribution = Distribution::parse(release.into());
            assert_eq!((distribution.usual_user(), distribution.prefers_fqdn()), (user, fqdn), "{release}");
        }
    }
}
