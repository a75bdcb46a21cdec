//! Ways to spoil a request. None makes an `https` URL, so the server has nothing to fetch.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rand::prelude::*;
use serde_json::{Value, json};

use super::request::{Body, Sample};

const TEXTS: [&str; 26] = [
    "",
    " ",
    "\0",
    "a\0b",
    "-1",
    "0",
    "99999999999999999999",
    "9223372036854775807",
    "1e999",
    "true",
    "null",
    "%",
    "%zz%00",
    "..",
    "'\";--",
    "<script>",
    "\r\n",
    "\u{feff}",
    "𝒳\u{202e}한",
    "=1+1",
    "{}",
    "0000-01-01",
    "+262142-12-31",
    "9999-12-31T23:59:60Z",
    "x://[",
    "00000000-0000-0000-0000-000000000000",
];
const METHODS: [&str; 8] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "BREW"];

pub fn spoil(sample: &Sample, random: &mut StdRng) -> Sample {
    let mut sample = sample.clone();
    for _ in 0..random.random_range(1..=2) {
        match (random.random_range(0..12), &mut sample.body) {
            (0, _) => sample.method = (*METHODS.choose(random).unwrap()).into(),
            (1, _) => {
                *sample.path.choose_mut(random).unwrap() =
                    utf8_percent_encode(&text(random), NON_ALPHANUMERIC).to_string()
            }
            (2, _) => sample.path.last_mut().unwrap().push_str(["%00", "%ff", "/", "%2F.."].choose(random).unwrap()),
            (3, _) => spoil_pairs(&mut sample.headers, random),
            (4, body) => *body = Body::Raw(spoil_bytes(body.bytes(), random)),
            (6.., Body::Json(value)) if !value.is_null() => spoil_json(value, random),
            (6.., Body::Form(fields)) if sample.method != "GET" => spoil_pairs(fields, random),
            _ => spoil_pairs(&mut sample.query, random),
        }
    }
    sample
}

fn text(random: &mut StdRng) -> String {
    match random.random_range(0..10) {
        // Long text that does not compress, as an index entry would need it to.
        0 => (0..*[70, 300, 3000, 20_000].choose(random).unwrap())
            .map(|_| random.random_range('!'..='~'))
            .filter(|&c| c != ':')
            .collect(),
        1 => "한".repeat(random.random_range(1..1100)),
        _ => (*TEXTS.choose(random).unwrap()).into(),
    }
}

fn spoil_pairs(pairs: &mut Vec<(String, String)>, random: &mut StdRng) {
    let Some(at) = (0..pairs.len()).choose(random) else { return pairs.push((text(random), text(random))) };
    match random.random_range(0..6) {
        0 => drop(pairs.remove(at)),
        1 => pairs.push((pairs[at].0.clone(), text(random))),
        2 => pairs[at].1 += &text(random),
        _ => pairs[at].1 = text(random),
    }
}

fn spoil_bytes(mut bytes: Vec<u8>, random: &mut StdRng) -> Vec<u8> {
    let at = random.random_range(0..=bytes.len());
    match random.random_range(0..40) {
        0 => bytes.resize(1_100_000, b' '),
        1..10 => drop(bytes.splice(at..at, [b'['; 5000])),
        10..25 => bytes.truncate(at),
        _ => bytes.insert(at, random.random()),
    }
    bytes
}

fn spoil_json(value: &mut Value, random: &mut StdRng) {
    let child = match value {
        _ if random.random_ratio(1, 8) => None,
        Value::Object(fields) => fields.values_mut().choose(random),
        Value::Array(items) => items.choose_mut(random),
        _ => None,
    };
    if let Some(child) = child {
        return spoil_json(child, random);
    }
    let others = [
        json!(null),
        json!(-1),
        json!(i64::MAX),
        json!(u64::MAX),
        json!(1e308),
        json!(0.5),
        json!([]),
        json!({ text(random): [[null]] }),
    ];
    *value = if random.random() { text(random).into() } else { others.choose(random).unwrap().clone() };
}
