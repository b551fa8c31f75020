//! The kernel command line.

use percent_encoding::percent_decode_str;

/// The current spelling, then cloud-init's older ones.
const SOURCE_KEYS: [&str; 3] = ["ds", "ci.ds", "ci.datasource"];

#[derive(Clone, Debug, Default)]
pub struct Cmdline {
    text: String,
    words: Vec<String>,
}

impl Cmdline {
    /// Splits as the kernel does: at white space outside double quotes, which are dropped.
    pub fn parse(text: &str) -> Self {
        let mut quoted = false;
        let words = text.split(|c: char| {
            quoted ^= c == '"';
            (c.is_whitespace() || c == '\0') && !quoted
        });
        // Some boot loaders pass on the single quotes that protected a `;` from them.
        let unquote = |word: &str| word.replace('"', "").trim_matches('\'').to_owned();
        Self { text: format!(" {text}"), words: words.filter(|word| !word.is_empty()).map(unquote).collect() }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// Every value of `key=`, in order.
    pub fn values<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> {
        self.words.iter().filter_map(move |word| word.strip_prefix(key)?.strip_prefix('='))
    }

    /// The last value of `key=`.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.values(key).last().map(|value| value.trim_start_matches('\''))
    }

    /// The cloud-config between each `cc:` and its `end_cc`, in which `\n` and `%XX` are escapes.
    pub fn cloud_config(&self) -> String {
        let (mut rest, mut lines) = (self.text.as_str(), Vec::new());
        while let Some((_, opened)) = rest.split_once(" cc:") {
            let (inside, after) = opened.split_once("end_cc").unwrap_or((opened, ""));
            lines.push(percent_decode_str(inside.trim()).decode_utf8_lossy().replace("\\n", "\n"));
            rest = after;
        }
        lines.join("\n")
    }

    /// The last `ds=NAME;key=value;...` word.
    pub fn data_source(&self) -> Option<DataSource> {
        let mut pieces = SOURCE_KEYS
            .iter()
            .find_map(|key| self.value(key))?
            .split(';')
            .map(|piece| piece.trim_end_matches('\\'));
        // With another mark typed for the `;`, the rest may hold a password, and the name is logged.
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
        let name = pieces.next()?.split_inclusive(|c| !is_in_name(c)).next()?.to_ascii_lowercase();
        let fields = pieces.filter_map(|piece| piece.split_once('='));
        Some(DataSource {
            name,
            fields: fields.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataSource {
    pub name: String,
    pub fields: Vec<(String, String)>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ds_has_a_hyphen_and_several_fields_and_ends_at_a_space() {
        let line = "ro ds=nocloud-net;s=http://192.0.2.80/seed/;h=node24;i=iid-24 console=ttyS0\n";
        let source = Cmdline::parse(line).data_source().unwrap();
        assert_eq!(source.name, "nocloud-net");
        let fields: Vec<_> =
            source.fields.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        assert_eq!(fields, [("s", "http://192.0.2.80/seed/"), ("h", "node24"), ("i", "iid-24")]);
    }

    #[test]
    fn boot_loader_quoting_makes_no_difference() {
        let plain = Cmdline::parse("ds=nocloud;h=a").data_source();
        for line in [
            "\"ds=nocloud;h=a\"",
            "ds=\"nocloud;h=a\"",
            "'ds=nocloud;h=a'",
            r"ds=nocloud\;h=a",
            "ds=x ds=NoCloud;;h=a",
        ] {
            assert_eq!(Cmdline::parse(line).data_source(), plain, "{line}");
        }
    }

    #[test]
    fn only_whole_keys_count() {
        assert_eq!(Cmdline::parse("kids=nocloud note=\"a ds=nocloud\"").data_source(), None);
    }
}
