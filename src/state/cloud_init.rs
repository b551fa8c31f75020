//! What cloud-init remembers, on a machine that it provisioned before Firstlight was installed.

use crate::system::Root;

/// The id of the instance whose boot cloud-init last saw to its end.
pub fn finished_instance(root: &Root) -> Option<String> {
    let id = root.text("/var/lib/cloud/data/instance-id").trim().to_owned();
    let marker = format!("/var/lib/cloud/instances/{}/boot-finished", id.replace('/', "_"));
    (!id.is_empty() && root.exists(marker)).then_some(id)
}
