//! The Hosts' rules for tool definitions.

use niju::tool::InputSchema;
use niju::tool::lint::{self, Effect, Severity};
use proptest::prelude::*;
use rmcp::model::Tool;
use serde_json::{Value, json};

use super::rig::{holds, merge};
use crate::support::seeded_cases;

fn tool(changes: Value) -> Tool {
    let annotations = json!({ "title": "T", "readOnlyHint": true, "destructiveHint": false, "idempotentHint": true, "openWorldHint": false });
    let mut tool = json!({ "name": "t", "description": "From Niju.", "inputSchema": { "type": "object" }, "annotations": annotations });
    merge(&mut tool, changes);
    serde_json::from_value(tool).unwrap()
}

#[test]
fn each_rule_finds_its_fault_and_only_that() {
    use Severity::{Failure, Warning};
    let with = |name: &str, property: Value| json!({ "inputSchema": { "properties": { name: property } } });
    assert_eq!(
        lint::check(
            &tool(with("a", json!({ "oneOf": [{}], "additionalProperties": false, "default": { "type": "array" } }))),
            Some("Niju")
        ),
        []
    );
    for (changes, severity, problem) in [
        (json!({ "name": "a.b" }), Failure, "its name is not"),
        (json!({ "name": "a".repeat(65) }), Warning, "over 64"),
        (json!({ "name": "KaKaoPay" }), Warning, "PlayMCP refuses"),
        (json!({ "description": "Niju".to_owned() + &"가".repeat(1021) }), Warning, "1025 characters"),
        (json!({ "description": "Something." }), Warning, "does not name Niju"),
        (json!({ "annotations": { "openWorldHint": null } }), Failure, "five annotations"),
        (json!({ "inputSchema": { "type": "string" } }), Failure, "not of type object"),
        (json!({ "inputSchema": { "anyOf": [{ "required": ["a"] }] } }), Failure, "anyOf at its root"),
        (
            json!({ "outputSchema": { "type": "object", "properties": { "a": true } } }),
            Failure,
            "outputSchema/properties/a is a boolean",
        ),
        (
            with("a", json!({ "anyOf": [{ "type": ["array", "null"] }] })),
            Failure,
            "a/anyOf/0 is an array without items",
        ),
        (with("a b", json!({})), Failure, "argument name"),
        (with("a", json!({ "$ref": "#/$defs/gone" })), Failure, "not valid"),
    ] {
        let findings = lint::check(&tool(changes), Some("Niju"));
        assert!(
            findings.len() == 1 && findings[0].severity == severity && !findings[0].fix.is_empty(),
            "{problem}: {findings:?}"
        );
        holds(&findings[0].problem, problem);
    }
    let many: Vec<_> = (0..21).map(|n| n.to_string()).collect();
    for (server, names, problem) in [
        ("s", vec![], "no tools"),
        ("s", vec!["a", "a"], "two tools"),
        ("kakao", vec!["a"], "kakao"),
        ("s", many.iter().map(|name| &**name).collect(), "21 tools"),
    ] {
        holds(&lint::check_list(server, &names)[0].problem, problem);
    }
}

#[test]
fn nijus_own_tools_pass() {
    for tool in niju::recommend::definitions() {
        assert_eq!(lint::check(&tool, Some("Niju")), [], "{}", tool.name);
    }
}

fn any_schema() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        "array|string|integer".prop_map(|kind| json!({ "type": kind }))
    ];
    leaf.prop_recursive(3, 12, 2, |inner| {
        prop_oneof![
            prop::collection::btree_map("[ab]", inner.clone(), 0..3)
                .prop_map(|properties| json!({ "properties": properties })),
            ("allOf|anyOf|oneOf", prop::collection::vec(inner.clone(), 1..3))
                .prop_map(|(keyword, members)| json!({ keyword: members })),
            inner.prop_map(|items| json!({ "type": "array", "items": items })),
        ]
    })
}

proptest! {
    #![proptest_config(seeded_cases(128))]

    #[test]
    fn a_repaired_tool_passes_and_judges_arguments_as_before(a in any_schema(), root in any_schema()) {
        let bare = |schema: Value| serde_json::from_value::<Tool>(json!({ "name": "t", "inputSchema": schema })).unwrap();
        let mut combined = bare(json!({ "anyOf": [root], "properties": { "a": a } }));
        lint::repair(&mut combined, Effect::Unknown);
        prop_assert_eq!(lint::check(&combined, None), []);

        let written = bare(json!({ "type": "object", "properties": { "a": a } }));
        let mut repaired = written.clone();
        lint::repair(&mut repaired, Effect::Reads);
        let [before, after] = [written, repaired].map(|tool| InputSchema::compile(&tool.input_schema).unwrap());
        for value in [json!(1), json!("s"), json!([]), json!([1, "s"]), json!({ "a": 1, "b": [[]] })] {
            let arguments = json!({ "a": value }).as_object().cloned().unwrap();
            prop_assert_eq!(before.check(arguments.clone()).is_ok(), after.check(arguments).is_ok());
        }
    }
}
