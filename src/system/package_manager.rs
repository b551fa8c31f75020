//! Shell scripts that drive the system's package manager without asking a question.

use super::command::quote_word;
use super::{Family, Root};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manager {
    Apt,
    Dnf,
    Yum,
    Zypper,
}

#[derive(Clone)]
pub struct Package {
    name: String,
    version: Option<String>,
}

impl Package {
    /// `None` for a name that could be read as an option.
    pub fn new(name: String, version: Option<String>) -> Option<Self> {
        (!name.is_empty() && !name.starts_with('-')).then_some(Self { name, version })
    }
}

/// dpkg refuses all work after a power cut until it has finished what it began.
const APT_SETUP: &str = r#"export DEBIAN_FRONTEND=noninteractive
[ -z "$(ls /var/lib/dpkg/updates)" ] || dpkg --force-confold --configure --pending
"#;

/// `DPkg::Lock::Timeout` does not cover the lock on the package lists.
const APT_UPDATE: &str = r#"for _ in $(seq 200); do
    said=$(LC_ALL=C apt-get --quiet update 2>&1)
    status=$?
    case $said in *'Could not get lock'*) sleep 3 ;; *) break ;; esac
done
printf '%s\n' "$said"
exit $status
"#;

impl Manager {
    /// The family's own, or else any that is installed.
    pub fn of(root: &Root, family: Family) -> Option<Self> {
        let all = [
            (Self::Apt, "apt-get", Family::Debian),
            (Self::Dnf, "dnf", Family::RedHat),
            (Self::Yum, "yum", Family::RedHat),
            (Self::Zypper, "zypper", Family::Suse),
        ];
        let installed = all.into_iter().filter(|(_, program, _)| root.exists(format!("/usr/bin/{program}")));
        installed.min_by_key(|(.., home)| *home != family).map(|(manager, ..)| manager)
    }

    pub fn update(self) -> String {
        match self {
            Self::Apt => APT_UPDATE.into(),
            Self::Dnf | Self::Yum => self.script("makecache"),
            Self::Zypper => self.script("refresh"),
        }
    }

    pub fn upgrade(self) -> String {
        self.script(match self {
            Self::Apt => "dist-upgrade",
            Self::Dnf | Self::Yum => "upgrade",
            Self::Zypper => "update --auto-agree-with-licenses",
        })
    }

    /// If they cannot be installed together, each is tried alone, so that a wrong name costs only itself.
    pub fn install(self, packages: &[Package]) -> String {
        let joint = if matches!(self, Self::Dnf | Self::Yum) { '-' } else { '=' };
        let word = |Package { name, version }: &Package| match version {
            Some(version) => quote_word(&format!("{name}{joint}{version}")),
            None => quote_word(name),
        };
        let words = packages.iter().map(word).collect::<Vec<_>>().join(" ");
        let verb = if self == Self::Zypper { "install --auto-agree-with-licenses" } else { "install" };
        let mut script = self.script(&format!("{verb} {words}"));
        if packages.len() > 1 {
            let program = self.program();
            script += &format!(
                "status=$?\n[ $status = 0 ] || for name in {words}; do {program} {verb} \"$name\"; done\nexit $status\n"
            );
        }
        script
    }

    fn script(self, arguments: &str) -> String {
        format!("{}{} {arguments}\n", if self == Self::Apt { APT_SETUP } else { "" }, self.program())
    }

    fn program(self) -> &'static str {
        match self {
            Self::Apt => {
                "apt-get --quiet --assume-yes -o DPkg::Lock::Timeout=600 -o Dpkg::Options::=--force-confold"
            }
            Self::Dnf => "dnf -y",
            Self::Yum => "yum -y",
            Self::Zypper => "ZYPP_LOCK_TIMEOUT=600 zypper --non-interactive",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_manager_gets_versions_in_its_own_form_and_names_as_single_words() {
        let packages = [Package::new("a b;".into(), Some("1.2".into())).unwrap()];
        assert!(Manager::Apt.install(&packages).ends_with("--force-confold install 'a b;=1.2'\n"));
        assert_eq!(Manager::Dnf.install(&packages), "dnf -y install 'a b;-1.2'\n");
        assert!(Manager::Zypper.install(&packages).ends_with("--auto-agree-with-licenses 'a b;=1.2'\n"));
        assert!(Package::new("-oAPT::X=y".into(), None).is_none());
    }

    #[test]
    fn a_wrong_name_costs_only_itself() {
        let packages = ["a", "wrong", "b"].map(|name| Package::new(name.into(), None).unwrap());
        let stand_in = r#"dnf() { shift 2; case "$*" in *wrong*) return 7 ;; esac; echo "$*"; }"#;
        let script = format!("{stand_in}\n{}", Manager::Dnf.install(&packages));
        let output = std::process::Command::new("/bin/sh")
            .env("PATH", "/nonexistent")
            .args(["-c", &script])
            .output()
            .unwrap();
        assert_eq!((output.status.code(), output.stdout.as_slice()), (Some(7), &b"a\nb\n"[..]));
    }
}
