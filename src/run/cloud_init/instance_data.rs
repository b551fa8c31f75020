//! cloud-init's `instance-data.json`: the variables of a template, for other programs.

use serde_json::{Value, json};

use crate::base::one_line;
use crate::userdata::Sources;
use crate::userdata::template::variables;

pub const PUBLIC: &str = "/run/cloud-init/instance-data.json";
pub const SENSITIVE: &str = "/run/cloud-init/instance-data-sensitive.json";
pub const REDACTED: &str = "redacted for non-root user";

/// Metadata can hold any key that its author likes, so these count as part of a name too.
const SECRET_WORDS: &str = "pass pwd secret token credential private_key privatekey psk seed auth \
    userdata user_data vendordata vendor_data customdata custom_data groups merged_";

/// With its secrets.
pub fn of(sources: &Sources<'_>) -> Value {
    let mut all = Value::from(variables::all(sources, "merged_cfg merged_system_cfg"));
    let mut data = json!({"base64_encoded_keys": [], "sensitive_keys": []});
    for key in ["ds", "merged_cfg", "merged_system_cfg", "sys_info", "v1"] {
        data[key] = all[key].take();
    }
    let meta_data = data["ds"].as_object_mut().and_then(|ds| ds.remove("meta-data"));
    data["ds"]["meta_data"] = meta_data.into();
    data["v1"]["cloud_id"] = cloud_id(&data["v1"]).into();
    data["sensitive_keys"] = redact(&mut data.clone()).into();
    data
}

/// Takes out what may be a secret, and gives the paths of those keys.
pub fn redact(data: &mut Value) -> Vec<String> {
    let mut paths = Vec::new();
    for key in ["ds", "merged_cfg", "merged_system_cfg"] {
        redact_member(key, &mut data[key], key.to_owned(), &mut paths);
    }
    paths
}

fn redact_member(name: &str, value: &mut Value, path: String, paths: &mut Vec<String>) {
    if is_secret(name, value) {
        *value = REDACTED.into();
        return paths.push(path);
    }
    match value {
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, it)| redact_member(key, it, format!("{path}/{key}"), paths))
        }
        Value::Array(items) => items.iter_mut().for_each(|it| redact_member("", it, path.clone(), paths)),
        _ => {}
    }
}

fn is_secret(name: &str, value: &Value) -> bool {
    let name = name.to_ascii_lowercase().replace('-', "_");
    let is_key = name.trim_end_matches('s').ends_with("key") && !name.contains("public");
    // A URL can carry a password or a signature, and network data in one piece a Wi-Fi key.
    let hides_one = |text: &str| name == "network" || (text.contains("://") && text.contains(['@', '?']));
    is_key || SECRET_WORDS.split(' ').any(|word| name.contains(word)) || value.as_str().is_some_and(hides_one)
}

/// The cloud's name, with the partition where AWS and Azure have several.
pub fn cloud_id(v1: &Value) -> String {
    let field = |key: &str| v1[key].as_str().filter(|text| !["", "unknown"].contains(text));
    let region = field("region").unwrap_or_default();
    let id = match field("cloud_name").or(field("platform")).unwrap_or("unknown") {
        "aws" if region.starts_with("cn-") => "aws-china",
        "aws" if region.starts_with("us-gov-") => "aws-gov",
        "azure" if region.starts_with("china") => "azure-china",
        name => name,
    };
    one_line(id).into_owned()
}
