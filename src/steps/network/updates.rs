//! `updates`: when the network follows the platform after an instance's first boot.

use crate::instance::Instance;
use crate::steps::Keys;

const EVENTS: [&str; 4] = ["boot-new-instance", "boot", "boot-legacy", "hotplug"];

#[derive(Clone, Copy)]
pub struct Updates {
    pub at_boot: bool,
    on_hotplug: bool,
}

impl Updates {
    pub fn read(keys: &mut Keys<'_>) -> Self {
        let named = keys.section("updates", |keys| {
            keys.section("network", |keys| {
                keys.filled("when")?;
                let events = keys.one_or_each("when", |keys, name, node| {
                    let event = EVENTS.into_iter().find(|event| node.text() == Some(event));
                    event.or_else(|| {
                        keys.warn(name, node, "was ignored")
                            .hint(format!("the events are {}", EVENTS.join(", ")));
                        None
                    })
                });
                Some(events)
            })
        });
        let has = |event| named.as_ref().is_none_or(|events| events.contains(&event));
        Self { at_boot: has("boot") || has("boot-legacy"), on_hotplug: has("hotplug") }
    }

    /// A config drive is never written again.
    pub fn follows_new_nics(self, instance: &Instance) -> bool {
        let describes_them = match instance.platform.as_str() {
            "openstack" => instance.source.starts_with("http://"),
            platform => ["aliyun", "aws", "azure", "hetzner"].contains(&platform),
        };
        self.on_hotplug && describes_them
    }
}
