//! Column charts, drawn on the server as SVG.

use crate::admin::reports::usage::{Figures, Usage};
use crate::web::Page;

#[derive(Clone, Copy)]
pub enum Measure {
    Calls,
    Errors,
    P95,
}

pub const MEASURES: [Measure; 3] = [Measure::Calls, Measure::Errors, Measure::P95];

/// Lengths are percentages of the plot.
pub struct Column {
    pub x: f64,
    pub width: f64,
    pub height: f64,
    pub label: String,
}

impl Measure {
    /// Its CSS class, and the end of its message's key.
    pub fn name(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Errors => "errors",
            Self::P95 => "p95",
        }
    }

    pub fn of(self, figures: &Figures) -> i64 {
        match self {
            Self::Calls => figures.calls,
            Self::Errors => figures.errors,
            Self::P95 => figures.p95_us,
        }
    }

    pub fn show(self, page: &Page, value: i64) -> String {
        match self {
            Self::P95 if value == 0 => "–".into(),
            Self::P95 => milliseconds(value),
            _ => page.number(value),
        }
    }

    pub fn peak(self, usage: &Usage) -> i64 {
        usage.steps.iter().map(|step| self.of(&step.figures)).max().unwrap_or(0)
    }

    pub fn columns(self, page: &Page, usage: &Usage) -> Vec<Column> {
        let (pitch, peak) = (100.0 / usage.steps.len() as f64, self.peak(usage));
        let columns = usage.steps.iter().zip(0..).map(|(step, n)| Column {
            x: pitch * (f64::from(n) + 0.1),
            width: pitch * 0.8,
            height: share(self.of(&step.figures), peak),
            label: format!("{}: {}", page.time(&step.from), self.show(page, self.of(&step.figures))),
        });
        columns.collect()
    }
}

/// A percentage. Anything above zero is large enough to see.
pub fn share(value: i64, of: i64) -> f64 {
    if value == 0 { 0.0 } else { (value as f64 * 100.0 / of as f64).max(1.5) }
}

pub fn milliseconds(microseconds: i64) -> String {
    format!("{:.1} ms", microseconds as f64 / 1000.0)
}
