//! Loading the files, through `niju adapter check`.

use serde_json::{Value, json};

use super::rig::{Files, holds, merge, sample};
use crate::support::{Finished, TestDatabase, TestServer, niju_command};

fn samples() -> Files {
    let files = Files::new(&json!([]));
    files.write("adapters.json", sample("adapters.json"));
    files.write("groups.json", sample("groups.json"));
    files
}

fn loaded(mut status: Value) -> Value {
    status["loadedAt"].take();
    status
}

#[tokio::test]
async fn the_sample_files_load_unchanged_however_they_were_saved() {
    let files = samples();
    let clean = loaded(files.run(&["check", "--json"]).await.json());
    assert_eq!((&clean["adapters"][1]["restApi"], &clean["findings"]), (&json!("/v1/notes/search"), &json!([])));
    assert_eq!(
        clean["groups"][0],
        json!({ "name": "toolbox", "tools": ["get_usage_history", "search_notes"], "missing": [] })
    );

    let windows = format!("\u{feff}\n{}\n", sample("adapters.json"))
        .replace('\n', "\r\n")
        .replace("\"HTTP\"", "\"http\"")
        .replace("POST", "post");
    for bytes in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        files.write("adapters.json", bytes);
        assert_eq!(loaded(files.run(&["check", "--json"]).await.json()), clean);
    }
}

#[tokio::test]
async fn a_folder_is_read_file_by_file_and_may_hold_the_groups_file() {
    let files = samples();
    let both: Value = sample("adapters.json").parse().unwrap();
    files.write("adapters.json", json!([both[0]]).to_string());
    files.write("Notes.JSON", json!([both[1]]).to_string());
    files.write("README.md", "not JSON");
    let check =
        async || Finished::run(files.command(&["check", "--json"]).env("NIJU_ADAPTERS", files.path("")), "").await;
    assert_eq!(check().await.json()["groups"][0]["tools"], json!(["get_usage_history", "search_notes"]));

    files.write("copy.json", json!([both[1]]).to_string());
    check().await.fails_with("copy.json, line 1: tool.name: there is already a tool named search_notes");
}

#[tokio::test]
async fn a_fault_is_reported_with_its_file_line_and_cause() {
    for (file, right, wrong, message) in [
        ("adapters.json", "\"500ms\"", "500", "line 38: api.http.timeout: write a time with its unit"),
        ("adapters.json", "\"POST\"", "\"SEND\"", "line 37: api.http.method: write GET, POST"),
        ("adapters.json", "\"2s\"", "\"2s\",", "line 9: key must be a string"),
        ("adapters.json", "#.page.size :", "#.page.size", "line 41: api.requestExpression: expected `:`"),
        (
            "adapters.json",
            "\"responseExpression\": \"{#:#}\"",
            "\"responseJq\": \"[repeat(1)]\"",
            "line 12: api.responseJq: `repeat` is refused",
        ),
        ("adapters.json", "\"search_notes\"", "\"get_my_recommendations\"", "line 45: tool.name: there is already"),
        ("adapters.json", "\"search_notes\"", "\"search notes\"", "line 44: tool: the tool name"),
        (
            "adapters.json",
            "\"rest-api\": \"/v1/history\"",
            "\"machineSafe\": true",
            "line 10: api.machineSafe: it uses userId",
        ),
        (
            "adapters.json",
            "\"timeout\": \"2s\"",
            "\"headers\": {\"X-Key\": {\"env\": \"NIJU_TEST_UNSET\"}}",
            "line 8: api.http.headers.X-Key: the variable NIJU_TEST_UNSET is not set",
        ),
        (
            "adapters.json",
            "\"timeout\": \"2s\"",
            "\"headers\": {\"Host\": \"{period}\"}",
            "line 8: api.http.headers.Host: Niju sets",
        ),
        (
            "adapters.json",
            r#""timeout": "2s""#,
            r#""headers": {"X-Key": "${KEY}"}"#,
            "line 8: api.http.headers.X-Key: a variable is written",
        ),
        ("groups.json", "\"search_notes\"", "\"serch_notes\"", "line 6: tools.serch_notes: neither"),
        ("groups.json", "\"history\"", "\"toolbox\"", "line 10: name: there is already a group"),
        ("groups.json", "\"history\"", "\"my history\"", "line 10: name: write 1 to 64"),
    ] {
        let files = samples();
        files.write(file, sample(file).replace(right, wrong));
        files.run(&["check"]).await.fails_with(&format!("{file}, {message}"));
    }
    for (content, cause) in
        [("", "line 1: EOF"), ("{}", "must hold an array"), ("[7]", "an object with `api` and `tool`")]
    {
        let files = samples();
        files.write("adapters.json", content);
        files.run(&["check"]).await.fails_with(cause);
    }
}

#[tokio::test]
async fn what_loads_but_is_probably_a_mistake_is_a_warning() {
    let mut adapters: Value = sample("adapters.json").parse().unwrap();
    merge(
        &mut adapters[1],
        json!({ "api": { "http": { "timout": "1s" } }, "tool": { "inputSchema": { "properties": { "ids": { "type": "array" } } } } }),
    );
    let files =
        Files::grouped(&adapters, &json!([{ "name": "mine", "tools": ["search_notes", "get_my_recommendations"] }]));
    let printed = files.run(&["check"]).await.ok().stdout;
    for warning in [
        "api.http.timout: this field is not known",
        "tool get_usage_history: it is in no group",
        "ids is an array without items",
        "warnings: 3",
    ] {
        holds(&printed, warning);
    }
}

#[tokio::test]
async fn a_server_does_not_start_on_a_bad_file() {
    let (files, database) = (samples(), TestDatabase::create().await);
    files.write("groups.json", "[\n{");
    let mut settings = TestServer::settings_for(&database, &[]);
    settings.extend(files.settings());
    Finished::run(&mut niju_command(&settings, &["serve"]), "").await.fails_with("groups.json, line 2");
}
