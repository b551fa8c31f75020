//! How the model's types are serialized.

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

pub(crate) use sparse;
