//! What is said about a key that no module takes, and which warnings the owner has accepted.

use crate::base::yaml::{UNSUPPORTED, same_key};
use crate::base::{Problem, Severity};

/// How the warning ends if cloud-init would ignore the key too.
pub const UNKNOWN: &str = "is not a cloud-config key and was ignored";

/// The keys of cloud-init and coreos-cloudinit that have no module here. `*` is an account's place.
const ELSEWHERE: &str = "apk_repos apt.add_apt_repo_match add_apt_repo_match autoinstall chef coreos \
    disable_ec2_metadata drivers fan grub_dpkg landscape launch_index lxd mcollective ntp.allow ntp.config \
    ntp.peers puppet reporting rh_subscription salt_minion spacewalk ssh_keys.dsa_private ssh_keys.dsa_public \
    ssh_keys.dsa_certificate ssh_publish_hostkeys system_info ubuntu_advantage ubuntu_pro vendor_data \
    version *.doas *.snapuser *.ssh_redirect_user";

pub fn verdict(path: &str) -> &'static str {
    let has = |known: &str| match known.strip_prefix("*.") {
        Some(field) => ["user", "users"].iter().any(|account| is_within(path, &format!("{account}.{field}"))),
        None => is_within(path, known),
    };
    if ELSEWHERE.split(' ').any(has) { UNSUPPORTED } else { UNKNOWN }
}

/// Turns each warning about one of these keys, or about a key beneath one, into a note.
pub fn accept(problems: &mut [Problem], accepted: &[String]) {
    for problem in problems.iter_mut().filter(|problem| problem.severity == Severity::Warning) {
        let key = problem.message.strip_prefix('`').and_then(|rest| rest.split('`').next());
        if key.is_some_and(|key| accepted.iter().any(|outer| is_within(key, outer))) {
            problem.severity = Severity::Note;
        }
    }
}

/// Places in lists do not count: `users[2].doas` is within `users.doas`.
fn is_within(path: &str, outer: &str) -> bool {
    fn names(path: &str) -> impl Iterator<Item = &str> {
        path.split('.').map(|name| name.split('[').next().unwrap_or(name))
    }
    let mut inner = names(path);
    names(outer).all(|name| inner.next().is_some_and(|own| same_key(own, name)))
}
