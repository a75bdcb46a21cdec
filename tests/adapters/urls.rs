//! No argument changes a URL beyond the place that was left for it.

use niju::adapters::UrlTemplate;
use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use serde_json::json;

use super::rig::holds;
use crate::support::seeded_cases;

const AWKWARD: &str = r"(\.|\.\.|/|\\|%2[eEfF]|%|;|\?|#|&|=|@|:|\{a\}|\+| |\r\n|\x00|[a-c]|\PC){0,5}";

proptest! {
    #![proptest_config(seeded_cases(2048))]

    #[test]
    fn each_value_arrives_whole_in_its_own_place_or_the_call_is_refused(
        a in AWKWARD, b in AWKWARD, c in AWKWARD, q in AWKWARD, name in AWKWARD, value in AWKWARD,
    ) {
        let template = UrlTemplate::parse("https://api.example:8443/v1/{a}/{b}{c}/end?fixed=1&q={q}").unwrap();
        let values = json!({ "a": a, "b": b, "c": c, "q": q });
        match template.build(values.as_object().unwrap(), &[(name.clone(), value.clone())]) {
            Ok(url) => {
                let url = url::Url::parse(url.as_str()).unwrap();
                prop_assert_eq!((&url[..url::Position::BeforePath], url.fragment()), ("https://api.example:8443", None));
                let segments: Vec<_> = url.path_segments().unwrap().map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
                prop_assert_eq!(&segments, &["v1", &a, &format!("{b}{c}"), "end"]);
                prop_assert!(segments.join("/").split(['/', '\\']).all(|part| part != ".."), "even decoded, it climbs nowhere");
                let pairs: Vec<_> = url.query_pairs().into_owned().collect();
                prop_assert_eq!(pairs, [("fixed".into(), "1".into()), ("q".into(), q), (name, value)]);
            }
            Err(cause) => {
                let suspect = |text: &String| text.is_empty() || text.contains('.') || text.to_lowercase().contains("%2e");
                prop_assert!([a, b, c].iter().any(suspect), "{}", cause);
            }
        }
    }
}

#[test]
fn a_template_that_leaves_the_host_or_the_structure_to_an_argument_is_refused() {
    for (template, cause) in [
        ("https://{host}/x", "chooses the host"),
        ("https://api.example{rest}", "chooses the host"),
        ("{base}/x", "chooses the host"),
        ("https://api.example/?{name}=1", "only after `=`"),
        ("https://me:pw@api.example/", "password"),
        ("file:///etc/x", "http://"),
        ("api.example/x", "write it like"),
        ("https://api.example/a/../b", "segment"),
        ("https://api.example/{open", "placeholder"),
    ] {
        holds(UrlTemplate::parse(template).unwrap_err(), cause);
    }
}

#[test]
fn a_value_that_cannot_fill_its_place_is_named() {
    let template = UrlTemplate::parse("https://api.example/files/{name}").unwrap();
    let build = |name| template.build(json!({ "name": name }).as_object().unwrap(), &[]);
    assert_eq!(build(json!("v1..2.tar.gz")).unwrap().path(), "/files/v1..2.tar.gz");
    for (name, cause) in [
        (json!(null), "`name` is required"),
        (json!(""), "empty"),
        (json!("a/../b"), "`..`"),
        (json!({}), "a string or a number"),
        (json!("x".repeat(20_000)), "too long"),
    ] {
        holds(build(name).unwrap_err(), cause);
    }
}
