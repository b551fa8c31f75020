//! Long names on volumes that have kept only their 8.3 forms.

use std::io;

use super::invalid;
use crate::base::text;

pub fn ambiguous(wanted: &str) -> io::Error {
    invalid(format!(
        "the image has only 8.3 names, and {} cannot be told from a similar name; \
         rebuild it with Joliet and Rock Ridge (-J -R)",
        text::quote(wanted)
    ))
}

/// Where `wanted` is in a folder of a plain ISO 9660 image: `meta-data` was stored as `META_DATA`
/// or as `META_DAT`, depending on the level.
pub fn iso_position(names: &[String], wanted: &str) -> io::Result<Option<usize>> {
    let (stem, extension) = iso_parts(wanted);
    let stored: Vec<_> = names.iter().map(|name| iso_parts(name)).collect();
    let find =
        |stem: &str, extension: &str| stored.iter().position(|name| name.0 == stem && name.1 == extension);
    if let Some(at) = find(&stem, &extension) {
        return Ok(Some(at));
    }
    let (stem, extension) = (cut(&stem, 8), cut(&extension, 3));
    // Writers tell clashing names apart by ending them in a number: `USER_000`, `USER_DA1`.
    let clashed = stored.iter().any(|(other, other_extension)| {
        let kept = other.trim_end_matches(|c: char| c.is_ascii_digit());
        other_extension == extension
            && other != stem
            && (5..other.len()).contains(&kept.len())
            && stem.starts_with(kept)
    });
    if clashed { Err(ambiguous(wanted)) } else { Ok(find(stem, extension)) }
}

/// Whether `name` is the alias that FAT would give `wanted`, such as `META-D~1`. An alias shows
/// only when the long name beside it is damaged or was never written.
pub fn is_fat_alias(name: &str, wanted: &str) -> bool {
    let Some((kept, numbered)) = name.split_once('~') else {
        return false;
    };
    let (stem, extension) = iso_parts(wanted);
    let (number, alias_extension) = iso_parts(numbered);
    number.parse::<u8>().is_ok()
        && iso_parts(kept).0 == cut(&stem, 6)
        && alias_extension == cut(&extension, 3)
}

/// The stem and the extension in the alphabet of ISO 9660, which is ASCII.
fn iso_parts(name: &str) -> (String, String) {
    let spell = |part: &str| {
        part.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' }).collect()
    };
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (spell(stem), spell(extension))
}

fn cut(ascii: &str, len: usize) -> &str {
    ascii.get(..len).unwrap_or(ascii)
}
