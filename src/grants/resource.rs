//! The URLs of protected resources. A resource is `/mcp`, written `None`, or a group, by its name.

use url::Url;

use crate::config::PublicUrl;

pub const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// The path that stands for the resource in a token's `aud`.
pub fn path(group: Option<&str>) -> String {
    group.map_or_else(|| "/mcp".into(), |group| format!("/mcp/{group}/streamable"))
}

/// The resource that a path names. A trailing slash changes nothing, and the bare origin means `/mcp`.
pub fn at_path(path: &str) -> Option<Option<&str>> {
    match path.trim_end_matches('/').split('/').collect::<Vec<_>>()[..] {
        [""] | ["", "mcp"] => Some(None),
        ["", "mcp", group, "streamable" | "sse"] => Some(Some(group)),
        _ => None,
    }
}

/// The same for a `resource` parameter (RFC 8707). Hosts pass on a query that a person typed after the URL.
pub fn at_url(public_url: &PublicUrl, resource: &str) -> Option<Option<String>> {
    let url = Url::parse(resource).ok()?;
    let ours = public_url.is_origin_of(&url) && url.fragment().is_none();
    at_path(url.path()).filter(|_| ours).map(|group| group.map(String::from))
}
