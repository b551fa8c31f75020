//! `/var/lib/cloud` as a memory: cloud-init's own on a machine that it provisioned, and ours in its image.

use sha2::{Digest, Sha256};

use super::State;
use crate::base::text::hex;
use crate::system::Root;

pub const FOLDER: &str = "/var/lib/cloud";
pub const INSTANCES: &str = "/var/lib/cloud/instances";
pub const INSTANCE_ID: &str = "/var/lib/cloud/data/instance-id";
/// In an instance's folder that Firstlight keeps up. It is there before anything else of ours.
pub const OUR_MARK: &str = "kept-by-firstlight";

/// The id of the instance whose boot cloud-init last saw to its end.
pub fn finished_instance(root: &Root) -> Option<String> {
    let id = root.text(INSTANCE_ID).trim().to_owned();
    let holds = |name: &str| root.exists(format!("{INSTANCES}/{}/{name}", file_name(&id)));
    (!id.is_empty() && holds("boot-finished") && !holds(OUR_MARK)).then_some(id)
}

/// Any text as one name in a folder.
pub fn file_name(text: &str) -> String {
    if matches!(text, "" | "." | "..") || text.len() > 200 || text.contains(char::is_control) {
        return hex(&Sha256::digest(text));
    }
    text.replace('/', "_")
}

/// Whether the instance's folder was safely on the disk and somebody has removed it, to make an image.
pub fn was_removed(root: &Root, state: &State) -> bool {
    let Some(folder) = state.instance.as_ref().and_then(|current| current.cloud_folder.as_ref()) else {
        return false;
    };
    // On a volume of its own, it may only have failed to mount.
    let is_elsewhere = |path: &str| {
        let is_target = |word: &str| word.trim_end_matches('/') == path;
        root.link_target(path).is_some() || root.text("/etc/fstab").split_whitespace().any(is_target)
    };
    // A folder that cannot be read is not absent.
    matches!(root.metadata(folder), Ok(None)) && !is_elsewhere(FOLDER) && !is_elsewhere(INSTANCES)
}

pub fn has_our_files(root: &Root) -> bool {
    root.list(INSTANCES).iter().any(|name| root.exists(format!("{INSTANCES}/{name}/{OUR_MARK}")))
}
