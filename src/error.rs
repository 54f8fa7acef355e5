//! The one error type. `http` maps each [`Kind`] to a status; the CLI prints the detail.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Malformed,
    Unauthenticated,
    Forbidden,
    NotFound,
    WrongMethod,
    TooSlow,
    Conflict,
    /// A precondition does not hold.
    Unmet,
    TooLarge,
    WrongMediaType,
    Invalid,
    Busy,
    Internal,
    Unavailable,
}

/// A failure with a stable `code` for programs and a `detail` for people.
///
/// The detail may quote what the caller sent, so it goes to the caller and never to a log.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub kind: Kind,
    pub code: &'static str,
    pub detail: String,
}

impl Error {
    pub fn new(kind: Kind, code: &'static str, detail: impl Into<String>) -> Self {
        Self { kind, code, detail: detail.into() }
    }

    pub fn invalid(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(Kind::Invalid, code, detail)
    }

    pub fn not_found(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(Kind::NotFound, code, detail)
    }

    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(Kind::Conflict, code, detail)
    }

    /// A name in a request's body that names nothing makes the body invalid; the route itself was found.
    pub fn in_body(self) -> Self {
        if self.kind == Kind::NotFound { Self { kind: Kind::Invalid, ..self } } else { self }
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::new(Kind::Internal, "internal", cause.to_string())
    }

    /// Every attempt at a write lost the race for the patient's version.
    pub fn patient_busy() -> Self {
        Self::new(Kind::Busy, "patient_busy", "too many writes to this patient arrived at once")
    }
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::internal(error)
    }
}

/// Returns an [`Error::invalid`] with a formatted detail unless the condition holds.
macro_rules! require {
    ($condition:expr, $code:literal, $($detail:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::Error::invalid($code, format!($($detail)+)));
        }
    };
}
pub(crate) use require;

/// A caller's text, quoted and cut to a length that suits a message.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// Names for a message: the first twenty, quoted.
pub fn listed<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<_> = names.by_ref().take(20).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
