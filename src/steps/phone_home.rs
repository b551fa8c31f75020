//! `phone_home`, which is how a NoCloud machine checks in. It comes last of all.

use std::time::Duration;

use anyhow::Result;

use super::{CloudConfig, Inputs, Keys, Module, Step};
use crate::base::{Node, Secret};
use crate::instance::{Hostname, Instance};
use crate::plan::{Action, Frequency, Phase, Plan, Work};
use crate::system::Root;
use crate::system::host_keys::KeyType;
use crate::transport::download::Form;

const FIELDS: [&str; 6] =
    ["pub_key_rsa", "pub_key_ecdsa", "pub_key_ed25519", "instance_id", "hostname", "fqdn"];
/// cloud-init's pause between tries, which makes `tries` a length of time.
const PER_TRY: Duration = Duration::from_secs(3);
const WORK: Work = Work::new("phone-home", Frequency::Instance);

pub struct PhoneHome(Option<Call>);

struct Call {
    url: String,
    fields: Vec<&'static str>,
    tries: u32,
}

impl Module for PhoneHome {
    const STEPS: &'static [Step] =
        &[Step::new("phone-home", Phase::CheckIn, 1, plan).modules(&["phone_home"])];

    fn read(keys: &mut Keys<'_>) -> Self {
        let Some(section) = keys.take("phone_home") else { return Self(None) };
        Self(keys.within("phone_home", section, |keys| {
            let is_http = |url: &String| ["http://", "https://"].iter().any(|scheme| url.starts_with(scheme));
            let url = keys.value("url", "an http or https URL", |node| super::line(node).filter(is_http));
            if section.get("url").is_none() {
                keys.error("url", section, "is missing");
            }
            let named = keys.one_or_each("post", |keys, name, node| match node.text() {
                Some("all") => Some(FIELDS.to_vec()),
                text => {
                    FIELDS.into_iter().find(|field| Some(*field) == text).map(|field| vec![field]).or_else(
                        || {
                            keys.warn(name, node, "was ignored")
                                .hint(format!("the fields are {}", FIELDS.join(", ")));
                            None
                        },
                    )
                }
            });
            let fields = if section.get("post").is_some() { named.concat() } else { FIELDS.to_vec() };
            let tries = keys
                .value("tries", "a number", Node::integer::<i32>)
                .map_or(10, |tries| tries.max(1).unsigned_abs());
            Some(Call { url: url?, fields, tries })
        }))
    }
}

impl CloudConfig {
    /// What `phone_home` posts, if it is set.
    pub fn call_home(&self, instance: &Instance, root: &Root) -> Option<Form> {
        let call = self.phone_home.0.as_ref()?;
        let id = instance.id.as_deref().unwrap_or_default();
        let kept = Hostname::parse(root.text("/etc/hostname").trim()).ok();
        let given = self.names.resolve(instance.hostname.as_ref()).filter(|_| !self.names.preserve);
        let names = given.or(kept.as_ref().map(|name| (name, name)));
        let value = |field: &str| match field {
            "instance_id" => instance.id.clone(),
            "hostname" => names.map(|(name, _)| name.short().to_owned()),
            "fqdn" => names.map(|(_, full)| full.as_str().to_owned()),
            key => KeyType::by_name(key.trim_start_matches("pub_key_"))
                .map(|kind| root.text(&format!("{}.pub", kind.path()))),
        };
        let in_url = crate::base::text::in_url(id);
        let fields = call.fields.iter().map(|field| {
            (*field, value(field).filter(|value| !value.is_empty()).unwrap_or_else(|| "N/A".into()))
        });
        Some(Form {
            url: Secret::new(call.url.replace("${INSTANCE_ID}", &in_url).replace("$INSTANCE_ID", &in_url)),
            fields: fields.collect(),
            time_limit: PER_TRY * call.tries,
            token_origin: instance.seed_origin.clone(),
        })
    }
}

/// Once for each instance. One that failed is tried again on the next boot.
/// It waits for every include: the server may take the call as the sign to shut the node out.
fn plan(inputs: &Inputs<'_>, plan: &mut Plan) -> Result<()> {
    if let Some(form) = inputs
        .config()
        .call_home(inputs.instance, &inputs.context.root)
        .filter(|_| inputs.engine.is_due(&WORK) && !inputs.user_data.is_incomplete)
    {
        if inputs.context.root.is_live() {
            plan.summary = form.to_string();
            plan.once(WORK, [Action::Post(form)]);
        } else {
            plan.summary = "waits for this root's own boot".into();
        }
    }
    Ok(())
}
