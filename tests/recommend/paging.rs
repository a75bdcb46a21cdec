//! Cursors, versions and the size of a page.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::fixtures::*;

on_both_backends!(
    paging_yields_each_item_exactly_once,
    hiding_an_item_between_pages_skips_and_repeats_nothing,
    a_cursor_is_bound_to_caller_filters_and_version,
    a_page_that_would_be_too_large_ends_early,
    a_list_replaced_during_calls_is_never_mixed,
);

async fn paging_yields_each_item_exactly_once(rig: Rig) {
    let mina = rig.caller("mina").await;
    for (items, limit, affordable) in samples((0..=20_usize, 1..=10_usize, 1..=25_usize), 12) {
        rig.api.put(&person("mina", &list("v1", items))).await;
        let pages = mina.pages(MINE, json!({ "limit": limit, "budgetMax": affordable * 1000 })).await;
        let left = items.min(affordable);
        assert_eq!(across(&pages, "recommendationId"), (1..=left).map(|n| format!("r_{n}")).collect::<Value>());
        assert_eq!(across(&pages, "rank"), (1..=left).collect::<Value>());
        assert_eq!(pages.len(), left.div_ceil(limit).max(1));
    }
}

async fn hiding_an_item_between_pages_skips_and_repeats_nothing(rig: Rig) {
    let harin = rig.caller("harin").await;
    let cursor = harin.get(MINE, json!({ "limit": 2 })).await["metadata"]["nextCursor"].take();
    for id in ["r_1001", "r_1004"] {
        harin.get(FEEDBACK, json!({ "recommendationId": id, "feedback": "dislike", "idempotencyKey": id })).await;
    }
    let rest = harin.pages(MINE, json!({ "limit": 1, "cursor": cursor })).await;
    assert_eq!(across(&rest, "recommendationId"), json!(["r_1003", "r_1005"]));
    assert_eq!(across(&rest, "rank"), json!([3, 4]));
}

async fn a_cursor_is_bound_to_caller_filters_and_version(rig: Rig) {
    let (mina, juno) = (rig.caller("mina").await, rig.caller("juno").await);
    let mut document = person("mina", &list("v1", 9));
    rig.api.put(&document).await;
    rig.api.put(&person("juno", &list("v1", 9))).await;
    let cursor = mina.get(MINE, json!({})).await["metadata"]["nextCursor"].take();

    for (caller, arguments) in [
        (&juno, json!({ "cursor": cursor })),
        (&mina, json!({ "cursor": cursor, "mode": "gift" })),
        (&mina, json!({ "cursor": cursor, "budgetMax": 900_000 })),
        (&mina, json!({ "cursor": cursor.as_str().unwrap()[1..] })),
        (&mina, json!({ "cursor": "둘째 쪽" })),
    ] {
        assert!(caller.refused(MINE, arguments, "INVALID_ARGUMENT").await.contains("`cursor`"));
    }

    document["friends"] = json!([]);
    rig.api.put(&document).await;
    assert_eq!(mina.get(MINE, json!({ "cursor": cursor, "limit": 1 })).await["items"][0]["rank"], 4);
    // The pipeline changed the list and forgot to change its recommendationVersion.
    document["private"] = json!({ "dislikes": ["item 2"] });
    rig.api.put(&document).await;
    mina.refused(MINE, json!({ "cursor": cursor }), "INVALID_ARGUMENT").await;
}

async fn a_page_that_would_be_too_large_ends_early(rig: Rig) {
    let mut wordy = list("v1", 12);
    for item in wordy["items"].as_array_mut().unwrap() {
        item["reason"] = "\"긴\" 설명. ".repeat(150).into();
    }
    let mina = rig.caller("mina").await;
    rig.api.put(&person("mina", &wordy)).await;
    let pages = mina.pages(MINE, json!({ "limit": 10 })).await;
    assert!(pages.len() > 2 && pages[0]["metadata"]["resultCount"].as_u64() > Some(1));
    assert_eq!(across(&pages, "rank"), (1..=12).collect::<Value>());

    // The longest item that is accepted still fits beside the longest arguments and name.
    let mut longest = person("mina", &list("v1", 2));
    longest["displayName"] = "🎁".repeat(100).into();
    for length in (8000..9000).rev().step_by(20) {
        longest["lists"]["self"]["items"][0]["reason"] = "x".repeat(length).into();
        let reply = rig.api.try_put(&longest).await;
        if reply.status == 200 {
            assert!(length < 8999);
            break;
        }
        assert!(reply.text.contains("lists.self: its profileContext, intents and longest item"), "{}", reply.text);
    }
    let arguments =
        json!({ "usageContext": "\u{1}".repeat(200), "region": "\u{1}".repeat(50), "budgetMax": 1e30, "limit": 1 });
    assert!(mina.get(MINE, arguments).await["items"][0]["reason"].as_str().unwrap().starts_with("xxx"));
}

async fn a_list_replaced_during_calls_is_never_mixed(rig: Rig) {
    let (harin, jiho) = (rig.caller("harin").await, rig.caller("jiho").await);
    let version = |n: usize| {
        let mut document = person("jiho", &list(&format!("v{n}"), 1 + n % 10));
        document["displayName"] = format!("v{n}").into();
        document
    };
    rig.api.put(&version(0)).await;
    let key = harin.key_of("v0").await;
    let done = AtomicBool::new(false);

    let replace = async {
        for n in 1..=25 {
            rig.api.put(&version(n)).await;
            assert_eq!(jiho.get(MINE, json!({})).await["metadata"]["recommendationVersion"], format!("v{n}"));
        }
        done.store(true, Ordering::SeqCst);
    };
    let watch = async |(caller, tool, arguments): (&Caller, &str, Value)| {
        let mut seen = BTreeSet::new();
        while !done.load(Ordering::SeqCst) {
            let page = caller.get(tool, arguments.clone()).await;
            let version = page["metadata"]["recommendationVersion"].as_str().unwrap();
            let parts = [
                &page["subject"]["displayName"],
                &page["profileContext"]["summary"],
                &page["recommendationIntents"][0]["label"],
            ];
            assert_eq!(parts, [version; 3]);
            let names = (1..=1 + version[1..].parse::<usize>().unwrap() % 10).map(|n| format!("{version} item {n}"));
            assert_eq!(each(&page["items"], "name"), names.collect::<Value>());
            seen.insert(version.to_owned());
        }
        seen.len()
    };
    let own = (&jiho, MINE, json!({ "mode": "gift", "limit": 10 }));
    let friend = (&harin, FRIEND, json!({ "recipientKey": key, "limit": 10 }));
    let ((), versions_seen) = tokio::join!(replace, join_all([own.clone(), own, friend.clone(), friend].map(watch)));
    assert!(versions_seen.iter().all(|&count| count > 1), "{versions_seen:?}");
}
