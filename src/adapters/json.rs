//! JSON as text. Results pass through without becoming a tree, which also keeps their key order and long numbers.

use serde::de::IgnoredAny;

/// serde_json's own limit is 128, and a result is wrapped a few more times on its way to a Host.
pub const MAX_DEPTH: usize = 100;

/// Checks `text` and removes its white space.
pub fn compact(text: &str) -> Result<String, String> {
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| error.to_string())?;
    let mut compact = String::with_capacity(text.len());
    let (mut depth, mut in_string, mut escaped, mut kept_from) = (0, false, false, 0);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'[' | b'{' if depth == MAX_DEPTH => return Err(format!("it is nested over {MAX_DEPTH} deep")),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            b' ' | b'\t' | b'\r' | b'\n' => {
                compact.push_str(&text[kept_from..at]);
                kept_from = at + 1;
            }
            _ => {}
        }
    }
    compact.push_str(&text[kept_from..]);
    Ok(compact)
}
