//! Reading `getUltraSrtNcst`. Its errors come with status 200, some of them as XML whatever `dataType` asked for.

use anyhow::{Context, bail};
use serde_json::Value;

use crate::weather::{Precipitation, Signals};

const NO_DATA: u8 = 3;
/// A missing value is marked as 900 or more, or -900 or less. This range also keeps out plain nonsense.
const PLAUSIBLE_C: std::ops::RangeInclusive<f64> = -49.0..=50.0;

/// None if this hour is not published yet. No error repeats the hub's text, which may quote the request.
pub fn read(body: &[u8]) -> anyhow::Result<Option<Signals>> {
    let answer: Value = serde_json::from_slice(body).unwrap_or_default();
    let code = number(&answer["response"]["header"]["resultCode"]).map(|code| code as u8).or_else(|| xml_code(body));
    match code.context("the hub's answer is not an observation")? {
        0 => {}
        NO_DATA => return Ok(None),
        code => bail!("the hub answered with result code {code:02}"),
    }
    let items = answer["response"]["body"]["items"]["item"].as_array().context("the hub's answer has no items")?;
    let value =
        |category| items.iter().find(|item| item["category"] == category).and_then(|item| number(&item["obsrValue"]));

    let temperature =
        value("T1H").filter(|degrees| PLAUSIBLE_C.contains(degrees)).context("the temperature is missing")?;
    let precipitation_type = match value("PTY") {
        Some(0.0) => Precipitation::None,
        // Rain, a shower, raindrops.
        Some(1.0 | 4.0 | 5.0) => Precipitation::Rain,
        Some(2.0 | 6.0) => Precipitation::Sleet,
        Some(3.0 | 7.0) => Precipitation::Snow,
        _ => bail!("the precipitation type is missing"),
    };
    Ok(Some(Signals { temperature_c: (temperature * 10.0).round() / 10.0, precipitation_type, severe_alert: None }))
}

/// The hub writes most numbers as strings.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn xml_code(body: &[u8]) -> Option<u8> {
    let text = String::from_utf8_lossy(body);
    let (_, rest) = ["<resultCode>", "<returnReasonCode>"].iter().find_map(|tag| text.split_once(tag))?;
    rest.split_once('<')?.0.trim().parse().ok()
}
