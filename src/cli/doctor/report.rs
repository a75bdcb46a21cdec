//! The outcome of each check, for `niju doctor` and `niju adapter check`.

use anyhow::ensure;
use serde::Serialize;

use crate::cli::output::{Format, print};
use crate::tool::lint::{Finding, Severity};

/// What a check confirmed, with what later checks need of it, or what it found wrong.
pub type Checked<T> = Result<(String, T), Finding>;

#[derive(Default, Serialize)]
pub struct Report(Vec<Line>);

#[derive(Serialize)]
struct Line {
    check: String,
    status: &'static str,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

const OK: &str = "ok";
const WARNING: &str = "warning";
const FAILURE: &str = "failure";

impl Report {
    pub fn note<T>(&mut self, check: &str, checked: Checked<T>) -> Option<T> {
        let (detail, found) = checked.map_err(|finding| self.extend([(check.into(), finding)])).ok()?;
        self.0.push(Line { check: check.into(), status: OK, detail, fix: None });
        Some(found)
    }

    pub fn extend(&mut self, findings: impl IntoIterator<Item = (String, Finding)>) {
        self.0.extend(findings.into_iter().map(|(check, Finding { severity, problem, fix })| {
            let status = if severity == Severity::Failure { FAILURE } else { WARNING };
            Line { check, status, detail: problem, fix: Some(fix) }
        }));
    }

    pub fn print(&self, format: Format) -> anyhow::Result<()> {
        if format.json {
            return format.list(&self.0, &[]);
        }
        for Line { check, status, detail, fix } in &self.0 {
            // Servers that we do not control chose some of this text.
            print(&format!("{status:<8} {check}: {detail}").replace(char::is_control, " "))?;
            fix.iter().try_for_each(|fix| print(&format!("{:<8} fix: {fix}", "")))?;
        }
        print(&format!("failures: {}, warnings: {}", self.count(FAILURE), self.count(WARNING)))
    }

    pub fn verdict(&self) -> anyhow::Result<()> {
        let mut failed: Vec<_> = self.0.iter().filter(|line| line.status == FAILURE).map(|line| &*line.check).collect();
        failed.dedup();
        ensure!(failed.is_empty(), "these checks failed, each for the reason given above: {}", failed.join(", "));
        Ok(())
    }

    fn count(&self, status: &str) -> usize {
        self.0.iter().filter(|line| line.status == status).count()
    }
}
