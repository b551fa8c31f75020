mod formats;
mod includes;
mod merging;
mod templates;

use std::io::Write;

use serde_json::{Value as Json, json};

use super::*;
use crate::base::Severity;
use crate::instance::Hostname;

fn document(name: &str, bytes: impl AsRef<[u8]>) -> Document {
    Document { name: name.to_owned(), bytes: Secret::new(bytes.as_ref()) }
}

fn instance(user_data: impl AsRef<[u8]>) -> Instance {
    Instance {
        platform: "nocloud".into(),
        id: Some("i-1".into()),
        hostname: Hostname::parse("node27.example").ok(),
        user_data: Some(document("user-data", user_data)),
        ..Instance::default()
    }
}

fn with_metadata(user_data: &str, metadata: Json) -> Instance {
    Instance { metadata: metadata.as_object().unwrap().clone(), ..instance(user_data) }
}

fn expand_all(baked: &[Document], instance: &Instance, unknown_variables: bool) -> Expanded {
    expand(&Sources { baked, instance, distribution: &Distribution::unknown(), unknown_variables })
}

fn expand_one(user_data: impl AsRef<[u8]>) -> Expanded {
    expand_all(&[], &instance(user_data), false)
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Each part is its headers and its body.
fn multipart(parts: &[(&str, &str)]) -> String {
    let parts: String = parts.iter().map(|(headers, body)| format!("--B\n{headers}\n\n{body}\n")).collect();
    format!("Content-Type: multipart/mixed; boundary=\"B\"\nMIME-Version: 1.0\n\n{parts}--B--\n")
}

impl Expanded {
    fn complaints(&self) -> Vec<String> {
        let serious = self.problems.iter().filter(|problem| problem.severity > Severity::Note);
        serious.map(ToString::to_string).collect()
    }

    #[track_caller]
    fn clean_json(&self) -> Json {
        assert_eq!(self.complaints(), [""; 0]);
        self.merged.to_json()
    }

    #[track_caller]
    fn only_complaint(&self) -> String {
        let [only] = &self.complaints()[..] else { panic!("{:?}", self.complaints()) };
        assert!(!only.contains("hunter2"), "{only}");
        only.clone()
    }

    fn script_texts(&self) -> Vec<&str> {
        self.scripts.iter().map(|script| str::from_utf8(script.bytes.expose()).unwrap()).collect()
    }
}
