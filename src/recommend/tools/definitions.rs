//! What `tools/list` says of each tool.

use rmcp::model::{Tool, ToolAnnotations, object};
use serde_json::{Value, json};

use super::results::{self, closed_object};
use super::{DEFAULT_RECIPIENTS, Kind, cards};
use crate::recommend::backend::MAX_RECIPIENTS;

pub const OCCASIONS: [&str; 5] = ["birthday", "anniversary", "thanks", "casual", "other"];
pub const VERDICTS: [&str; 3] = ["like", "dislike", "already_have"];

pub fn of(kind: Kind) -> Tool {
    let (name, title, description, input, output) = match kind {
        Kind::MyRecommendations => (
            "get_my_recommendations",
            "My Niju recommendations",
            "Gets the products that Niju (니쥬) has picked for the signed-in user, best first, each with a reason, a \
             price and a link, and a summary of their taste. Use it when the user asks what they might like or buy for \
             themselves, or, with mode \"gift\", what others could give them. If no item fits, search with \
             recommendationIntents. It only reads: nothing is bought or sent.",
            with_filters(
                &[],
                "mode",
                json!({
                    "type": "string", "enum": ["self", "gift"], "default": "self",
                    "description": "\"self\": things the user would like. \"gift\": things a friend could give the user.",
                }),
            ),
            results::recommendations(),
        ),
        Kind::FriendGifts => (
            "get_friend_gift_recommendations",
            "Gift ideas for a friend",
            "Gets the gifts that Niju (니쥬) has picked for one of the user's friends, best first, each with a reason, a \
             price and a link, and the taste summary that the friend chose to share. Use it when the user wants a gift \
             for someone; get the recipientKey from list_gift_recipients first. If no item fits, search with \
             recommendationIntents. It only reads: nothing is bought or sent, and the friend is not told.",
            with_filters(&["recipientKey"], "recipientKey", text(64, "The friend's key from list_gift_recipients.")),
            results::recommendations(),
        ),
        Kind::Recipients => (
            "list_gift_recipients",
            "Friends who share gift ideas",
            "Lists the user's Niju (니쥬) friends who share gift ideas, each with the recipientKey that \
             get_friend_gift_recommendations takes. Use it to find a friend by name before asking for gifts. If \
             several match, ask the user which one. It only reads: nothing is bought or sent.",
            closed_object(
                &[],
                json!({
                    "query": text(100, "Part of the friend's name, such as 도윤. Leave it out to list everyone."),
                    "limit": limit(MAX_RECIPIENTS, DEFAULT_RECIPIENTS),
                    "cursor": cursor(),
                }),
            ),
            results::recipients(),
        ),
        Kind::Preferences => (
            "get_my_preference_context",
            "My Niju taste summary",
            "Gets Niju's (니쥬) short summary of the signed-in user's taste and interests. Use it to tailor a search or \
             an answer when no product list is needed. It only reads: nothing is bought or sent.",
            closed_object(&[], json!({})),
            results::preferences(),
        ),
        Kind::Feedback => (
            "record_recommendation_feedback",
            "Give feedback on a recommendation",
            "Records in Niju (니쥬) what the user thinks of one recommended item. Use it when the user says that they \
             like it, dislike it or already have it, and confirm with the user first. \"dislike\" and \"already_have\" \
             hide the item from this user's later results. Nothing is bought or sent, and no friend is told.",
            closed_object(
                &["recommendationId", "feedback", "idempotencyKey"],
                json!({
                    "recommendationId": text(256, "The item's recommendationId, exactly as a result gave it."),
                    "feedback": { "type": "string", "enum": VERDICTS, "description": "What the user said of the item." },
                    "idempotencyKey": {
                        "type": "string", "minLength": 1, "maxLength": 200,
                        "description": "A new unique string, such as a UUID. Send the same one only to retry this call.",
                    },
                }),
            ),
            results::feedback(),
        ),
    };
    let annotations = ToolAnnotations::with_title(title)
        .read_only(!matches!(kind, Kind::Feedback))
        .destructive(false)
        .idempotent(true)
        .open_world(false);
    let tool = Tool::new(name, description, object(input))
        .with_title(title)
        .with_raw_output_schema(object(output).into())
        .with_annotations(annotations);
    if kind.has_cards() { tool.with_meta(cards::pointer()) } else { tool }
}

fn with_filters(required: &[&str], name: &str, schema: Value) -> Value {
    let properties = json!({
        name: schema,
        "budgetMax": { "type": "integer", "minimum": 1000, "description": "The most that an item may cost, in won (KRW)." },
        "occasion": { "type": "string", "enum": OCCASIONS, "description": "Leaves out items meant for other occasions." },
        "daysUntil": {
            "type": "integer", "minimum": 0, "maximum": 366,
            "description": "Days until the item is needed. Leaves out items that take longer to arrive.",
        },
        "usageContext": text(200, "How or where the item will be used. It is echoed back, filters nothing and is not stored."),
        "region": text(50, "A Korean province or metropolitan city, such as 서울, for weather context. It is not stored."),
        "limit": limit(10, 3),
        "cursor": cursor(),
    });
    closed_object(required, properties)
}

fn text(max_length: usize, description: &str) -> Value {
    json!({ "type": "string", "maxLength": max_length, "description": description })
}

fn limit(maximum: u32, default: u32) -> Value {
    json!({ "type": "integer", "minimum": 1, "maximum": maximum, "default": default, "description": "How many to return." })
}

fn cursor() -> Value {
    text(256, "The last result's nextCursor, for the next page. Keep the other arguments the same.")
}
