//! How the model's types are serialized.

/// An enum whose values are spelled the same in input, JSON and output.
macro_rules! keywords {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::network::model::Expected;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let known = Self::ALL.iter().find(|known| known.as_str().eq_ignore_ascii_case(text));
                known.copied().ok_or_else(|| $crate::network::model::Expected::one_of(&[$($word),+]))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

/// A struct whose JSON leaves out the fields that are unset, other than those marked `always`.
macro_rules! sparse {
    ($(#[$meta:meta])* pub struct $name:ident {
        $(always $fixed:ident: $fixed_type:ty,)*
        $($(#[$field_meta:meta])* pub $field:ident: $field_type:ty,)*
    }) => {
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub struct $name {
            $(pub $fixed: $fixed_type,)*
            $($(#[$field_meta])* #[serde(default, skip_serializing_if = "unset")] pub $field: $field_type,)*
        }
    };
}

pub(crate) use {keywords, sparse};
