//! What every layer needs: text, documents, problems, limits and time.

pub mod deadline;
pub mod gzip;
pub mod json;
pub mod limits;
pub mod log;
pub mod problem;
mod secret;
mod stage;
pub mod text;
mod words;
pub mod xml;
pub mod yaml;

pub use deadline::Deadline;
pub use problem::{Position, Problem, Report, Severity};
pub use secret::Secret;
pub use stage::Stage;
pub use text::{join_lines, one_line, quote};
pub use words::Expected;
pub(crate) use words::{from_text, keywords, text_type};
pub use yaml::{Fields, Node};
