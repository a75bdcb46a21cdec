//! Comparing words as people mean them.

use unicode_normalization::UnicodeNormalization;

/// The text without letter case, spacing, invisible characters or Unicode form.
pub fn fold(text: &str) -> String {
    let invisible = |c| matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{fe0f}' | '\u{feff}');
    let visible = text.nfkd().filter(|&c| !(c.is_whitespace() || c.is_control() || invisible(c)));
    // Going through upper case joins ß with ss and ς with σ. Composing again keeps 코 from matching inside 콩.
    visible.flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfkc().collect()
}
