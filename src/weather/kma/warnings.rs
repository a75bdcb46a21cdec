//! Reading `wrn_now_data.php`: EUC-KR text with `#` comments and a comma-separated row per zone and warning.

use anyhow::{bail, ensure};
use chrono::{DateTime, Utc};

use crate::weather::provider::KOREA;
use crate::weather::regions::Region;

const WHOLE_COUNTRY: &str = "L1000000";
/// The West Sea islands and Heuksando are zones of their own, with codes that start like a province's.
const FAR_ISLANDS: [&str; 2] = ["L1014000", "L1052400"];

/// Whether an advisory or a warning holds anywhere on the region's land.
pub fn in_force(body: &[u8], region: &Region, now: DateTime<Utc>) -> anyhow::Result<bool> {
    let text = encoding_rs::EUC_KR.decode(body).0;
    // The closing `#7777END` is not always sent.
    ensure!(text.trim_start().starts_with("#START7777"), "the hub's answer is not a list of warnings");
    let now = now.with_timezone(&KOREA).format("%Y%m%d%H%M").to_string();
    for row in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let fields: Vec<_> = row.split(',').map(str::trim).collect();
        let [parent, _, zone, _, _, effective_at, _, level, command, ..] = fields[..] else {
            bail!("a row of the hub's warnings has too few fields");
        };
        // A zone's own code can mislead: Busan's districts are numbered among Gyeongnam's.
        let area = if parent == WHOLE_COUNTRY { zone } else { parent };
        let holds = match command {
            "발표" => effective_at <= now.as_str(),
            "해제" => effective_at > now.as_str(),
            _ => true,
        };
        if holds && !level.starts_with("예비") && area.starts_with(region.zone_prefix) && !FAR_ISLANDS.contains(&area)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
