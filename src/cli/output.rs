//! Printing records: aligned text for people, JSON for scripts.

use std::io::{ErrorKind, Write};

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, clap::Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// A table of the named fields, or a JSON array with all of them.
    pub fn list(self, records: &[impl Serialize], columns: &[&str]) -> anyhow::Result<()> {
        if self.json {
            return print(&serde_json::to_string_pretty(records)?);
        }
        let mut table = comfy_table::Table::new();
        table.load_style(comfy_table::presets::NOTHING).set_header(columns.iter().map(|name| name.to_uppercase()));
        for record in records {
            let record = serde_json::to_value(record)?;
            table.add_row(columns.iter().map(|&name| cell(&record[name])));
        }
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        print(&table.trim_fmt())
    }

    /// A `field: value` line per field, or a JSON object.
    pub fn one(self, record: &impl Serialize) -> anyhow::Result<()> {
        if self.json {
            return print(&serde_json::to_string_pretty(record)?);
        }
        let record = serde_json::to_value(record)?;
        let fields = record.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        print(&fields.map(|(name, value)| format!("{name}: {}", cell(value))).collect::<Vec<_>>().join("\n"))
    }
}

/// A reader that has had enough, such as `head`, is no failure.
pub fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Strangers choose some of this text, so it must not drive the terminal.
fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".into(),
        Value::String(text) => match chrono::DateTime::parse_from_rfc3339(text) {
            Ok(time) => time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true),
            Err(_) => text.replace(char::is_control, "\u{fffd}"),
        },
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}
