//! The image's `datasource.NoCloud`: a pointer, a label, or the files themselves.

use super::files::{MetaData, SeedFiles};
use crate::base::{Node, Severity};
use crate::config::{Context, Setting};
use crate::instance::Instance;
use crate::provider::seed::{self, Location};
use crate::provider::{Request, image};

const SECTION: &str = "NoCloud";
const USUAL_LABEL: &str = "cidata";

fn setting<'a>(context: &'a Context, key: &str) -> Option<Setting<'a>> {
    context.config.image.get(&["datasource", SECTION, key])
}

/// The label without regard to the image.
pub fn own_label(context: &Context) -> &str {
    context.config.fs_label.as_deref().unwrap_or(USUAL_LABEL)
}

pub fn evidence(context: &Context) -> Option<String> {
    let seed = ["seedfrom", "meta-data", "user-data"].iter().find_map(|key| setting(context, key));
    let label = label(context).filter(|label| *label != own_label(context));
    seed.map(|seed| format!("`datasource.NoCloud` in {}", seed.file))
        .or_else(|| seed::label_evidence(context, label?))
}

/// The image's label, if there is such a volume. Null asks for no volume at all.
pub fn label(context: &Context) -> Option<&str> {
    let mut given = context.config.image.all(&["datasource", SECTION, "fs_label"]);
    match given.next().filter(|_| context.config.fs_label.is_none()) {
        Some(given) if given.node.is_null() => None,
        given => {
            let label = given.and_then(|given| given.node.text());
            label.filter(|label| seed::label_evidence(context, label).is_some()).or(Some(own_label(context)))
        }
    }
}

/// Whether the settings count for this reading. If so, the instance remembers it.
pub fn applies(request: Request<'_>, instance: &mut Instance) -> bool {
    let Request { context, earlier, .. } = request;
    let Some(section) = context.config.image.get(&["datasource", SECTION]) else { return false };
    if !matches!(Location::chosen(context), Ok(None)) {
        instance.report(
            Severity::Note,
            section.file,
            "`datasource.NoCloud` was not used: another seed was chosen",
        );
        return false;
    }
    if image::may_seed(earlier) {
        instance.origins.insert(image::FROM_IMAGE.into(), section.file.into());
        return true;
    }
    let has_more = ["vendor-data", "network-config"].iter().any(|key| setting(context, key).is_some());
    if has_more || evidence(context).is_some() {
        instance
            .report(
                Severity::Warning,
                section.file,
                "`datasource.NoCloud` was ignored: this instance began without it",
            )
            .hint("it counts after `firstlight clean`");
    }
    false
}

/// `seedfrom`, as metadata.
pub fn pointer(context: &Context) -> Option<MetaData> {
    let Setting { file, node } = setting(context, "seedfrom")?;
    let mut document = Node::default();
    document.set("seedfrom", Node::from_text(node.text().filter(|text| !text.is_empty())?));
    Some(MetaData { file: file.to_owned(), node: document })
}

/// Adds the image's `meta-data` to `metadata`, and returns its other files.
pub fn files(context: &Context, metadata: &mut Vec<MetaData>, instance: &mut Instance) -> SeedFiles {
    let file = |key, header| image::document(context, SECTION, key, header);
    let meta_data = file("meta-data", "");
    let (user_data, vendor_data) =
        (file("user-data", "#cloud-config\n"), file("vendor-data", "#cloud-config\n"));
    let files = SeedFiles {
        source: "the image".into(),
        has_meta_data: meta_data.is_some() || user_data.is_some(),
        user_data,
        vendor_data,
        network_config: file("network-config", ""),
    };
    metadata.extend(meta_data.and_then(|(file, bytes)| MetaData::parse(&file, &bytes, instance)));
    files
}
