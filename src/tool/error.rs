//! A tool's failure, in the form that a model reads.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorCode {
    NotAuthenticated,
    NotAuthorized,
    NotAccessible,
    NoActiveRecommendation,
    InvalidArgument,
    UpstreamTimeout,
}

impl ErrorCode {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotAuthenticated => "NOT_AUTHENTICATED",
            Self::NotAuthorized => "NOT_AUTHORIZED",
            Self::NotAccessible => "NOT_ACCESSIBLE",
            Self::NoActiveRecommendation => "NO_ACTIVE_RECOMMENDATION",
            Self::InvalidArgument => "INVALID_ARGUMENT",
            Self::UpstreamTimeout => "UPSTREAM_TIMEOUT",
        }
    }
}

impl Serialize for ErrorCode {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolError {
    pub code: ErrorCode,
    pub message: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
    /// Our own Postgres failed, which the transport answers with 503 as it does for the gate.
    #[serde(skip)]
    pub database_down: bool,
}

impl ToolError {
    pub fn new(code: ErrorCode, message: impl Into<Cow<'static, str>>) -> Self {
        Self { code, message: message.into(), retry_after_ms: None, database_down: false }
    }

    pub fn invalid_argument(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new(ErrorCode::InvalidArgument, message)
    }

    pub fn upstream(message: impl Into<Cow<'static, str>>, retry_after: Duration) -> Self {
        let retry_after_ms = Some(retry_after.as_micros().div_ceil(1000) as u64);
        Self { retry_after_ms, ..Self::new(ErrorCode::UpstreamTimeout, message) }
    }

    pub fn database_down() -> Self {
        Self { database_down: true, ..Self::upstream("Niju is briefly unavailable.", Duration::from_secs(1)) }
    }
}
