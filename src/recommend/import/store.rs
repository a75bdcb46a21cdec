//! Writing documents. Many share a transaction and its statements; each is taken or left whole.

use std::collections::HashMap;

use sqlx::PgConnection;

use super::Prepared;
use super::account::Identity;
use crate::audit::{self, Actor};
use crate::core::Core;
use crate::failure::Failure;
use crate::recommend::backend::builtin::recipient_id;
use crate::recommend::fields::Fault;
use crate::recommend::fold::fold;

const ATTEMPTS: usize = 3;

#[derive(Debug)]
pub enum Outcome {
    Loaded,
    Unchanged,
    /// With the reason.
    Skipped(String),
    Refused(Fault),
}

struct Stored {
    deleted: bool,
    has_sign_in: bool,
    revision: Option<i64>,
    digest: Option<Vec<u8>>,
    /// Whether someone else already has the document's username.
    username_taken: bool,
}

/// One outcome per document. No two may be for the same person. A dry run decides the same and keeps nothing.
pub async fn store(
    core: &Core,
    documents: &[&Prepared],
    actor: &Actor,
    dry_run: bool,
) -> Result<Vec<Outcome>, Failure> {
    let lost_a_race = |error: &sqlx::Error| {
        let code = error.as_database_error().and_then(|error| error.code());
        matches!(code.as_deref(), Some("23505" | "40P01"))
    };
    for _ in 1..ATTEMPTS {
        match attempt(core, documents, actor, dry_run).await {
            // Someone took a username or an identity meanwhile, which the next attempt sees and reports.
            Err(error) if lost_a_race(&error) => {}
            outcome => return Ok(outcome?),
        }
    }
    Ok(attempt(core, documents, actor, dry_run).await?)
}

async fn attempt(core: &Core, documents: &[&Prepared], actor: &Actor, dry_run: bool) -> sqlx::Result<Vec<Outcome>> {
    let mut tx = core.db.begin().await?;
    // Plans made while the tables were small would scan them, and a large import would take quadratic time.
    let by_key = "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; \
                  SET LOCAL jit = off";
    sqlx::raw_sql(by_key).execute(&mut *tx).await?;
    // Creates or locks every person's row, in one order, so that what is read next holds until the commit.
    let created = sqlx::query_scalar!(
        "INSERT INTO users (id, display_name, created_at) SELECT *, $3 FROM unnest($1::text[], $2::text[]) ORDER BY 1
         ON CONFLICT (id) DO UPDATE SET display_name = users.display_name WHERE false RETURNING id",
        &column(documents, |document| &*document.user_id) as &[&str],
        &column(documents, |document| &*document.display_name) as &[&str],
        core.now()
    );
    let mut created = created.fetch_all(&mut *tx).await?;

    let outcomes = decide(&mut tx, documents).await?;
    let loaded = documents.iter().zip(&outcomes).filter(|(_, outcome)| matches!(outcome, Outcome::Loaded));
    let loaded: Vec<_> = loaded.map(|(document, _)| *document).collect();
    if dry_run || loaded.is_empty() {
        tx.rollback().await?;
        return Ok(outcomes);
    }

    created.retain(|id| loaded.iter().all(|document| document.user_id != *id));
    sqlx::query!("DELETE FROM users WHERE id = ANY($1)", &created).execute(&mut *tx).await?;
    write_accounts(&mut tx, core, &loaded, actor).await?;
    write_taste(&mut tx, &loaded).await?;
    let target = if let [only] = loaded[..] { &only.user_id } else { "" };
    audit::record(&mut *tx, core, actor, "people.import", target, &format!("{} loaded", loaded.len())).await?;
    tx.commit().await?;
    Ok(outcomes)
}

async fn decide(db: &mut PgConnection, documents: &[&Prepared]) -> sqlx::Result<Vec<Outcome>> {
    let stored = sqlx::query_as!(
        Stored,
        r#"SELECT (SELECT true FROM deleted_users WHERE id = given.id) IS NOT NULL AS "deleted!",
                  (SELECT username FROM users WHERE id = given.id) IS NOT NULL AS "has_sign_in!",
                  (SELECT id FROM users WHERE username = given.username) IS NOT NULL AS "username_taken!",
                  revision AS "revision?", digest AS "digest?"
           FROM unnest($1::text[], $2::text[]) WITH ORDINALITY given (id, username, position)
           LEFT JOIN people ON user_id = given.id ORDER BY position"#,
        &column(documents, |document| &*document.user_id) as &[&str],
        &column(documents, |document| document.account.username.as_deref()) as &[Option<&str>]
    );
    let stored = stored.fetch_all(&mut *db).await?;
    let (_, issuers, subjects) = identity_columns(documents);
    let holders = sqlx::query!(
        "SELECT issuer, subject, user_id FROM identities WHERE (issuer, subject) IN (SELECT * FROM unnest($1::text[], $2::text[]))",
        &issuers as &[&str],
        &subjects as &[&str]
    );
    let holders = holders.fetch_all(db).await?.into_iter();
    let mut holders: HashMap<_, _> =
        holders.map(|row| (Identity { issuer: row.issuer, subject: row.subject }, row.user_id)).collect();

    let mut new_usernames = Vec::new();
    let outcomes = documents.iter().zip(stored).map(|(document, stored)| {
        let Prepared { user_id, account, revision, digest, .. } = document;
        let username = account.username.as_ref().filter(|_| !stored.has_sign_in);
        let held_by_another = |identity| holders.get(identity).is_some_and(|holder| holder != user_id);
        if stored.deleted {
            Outcome::Skipped("this person deleted their account; an admin can lift that".into())
        } else if let Some((given, kept)) = revision.zip(stored.revision).filter(|(given, kept)| given < kept) {
            Outcome::Skipped(format!("revision {given} is lower than the stored revision {kept}"))
        } else if username.is_some_and(|name| stored.username_taken || new_usernames.contains(&name)) {
            Outcome::Refused(Fault::new("account.username", "another person has this username"))
        } else if account.identities.iter().any(held_by_another) {
            Outcome::Refused(Fault::new("account.identities", "another person has one of these identities"))
        } else if stored.digest.as_ref() == Some(digest) && username.is_none() {
            Outcome::Unchanged
        } else {
            new_usernames.extend(username);
            holders.extend(account.identities.iter().map(|identity| (identity.clone(), user_id.clone())));
            Outcome::Loaded
        }
    });
    Ok(outcomes.collect())
}

async fn write_accounts(
    db: &mut PgConnection,
    core: &Core,
    documents: &[&Prepared],
    actor: &Actor,
) -> sqlx::Result<()> {
    let ids = column(documents, |document| &*document.user_id);
    let users = sqlx::query!(
        "WITH given AS (SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[]) given (id, name, username, hash)),
         logged AS (
             INSERT INTO audit_events (at, actor, action, target, detail)
             SELECT $5, $6, 'user.add', id, 'from a person document' FROM given JOIN users USING (id)
             WHERE users.username IS NULL AND given.username IS NOT NULL
         )
         UPDATE users SET display_name = given.name, data_version = nextval('data_versions'),
             username = coalesce(users.username, given.username),
             password_hash = CASE WHEN users.username IS NULL THEN coalesce(password_hash, given.hash) ELSE password_hash END
         FROM given WHERE users.id = given.id",
        &ids as &[&str],
        &column(documents, |document| &*document.display_name) as &[&str],
        &column(documents, |document| document.account.username.as_deref()) as &[Option<&str>],
        &column(documents, |document| document.account.password_hash.as_deref()) as &[Option<&str>],
        core.now(),
        actor.to_string()
    );
    users.execute(&mut *db).await?;

    let (holders, issuers, subjects) = identity_columns(documents);
    let identities = sqlx::query!(
        "WITH given AS (SELECT * FROM unnest($2::text[], $3::text[], $4::text[]) given (user_id, issuer, subject)),
         kept AS (SELECT user_id, issuer, subject, imported FROM identities WHERE user_id = ANY($1)),
         removed AS (
             DELETE FROM identities
             WHERE (user_id, issuer, subject) IN (SELECT user_id, issuer, subject FROM kept WHERE imported EXCEPT TABLE given)
             RETURNING user_id, issuer
         ),
         added AS (
             INSERT INTO identities (user_id, issuer, subject, imported)
             SELECT *, true FROM (TABLE given EXCEPT SELECT user_id, issuer, subject FROM kept) new
             RETURNING user_id, issuer
         )
         INSERT INTO audit_events (at, actor, action, target, detail)
         SELECT $5::timestamptz, $6::text, 'user.unlink', * FROM removed UNION ALL SELECT $5, $6, 'user.link', * FROM added",
        &ids as &[&str],
        &holders as &[&str],
        &issuers as &[&str],
        &subjects as &[&str],
        core.now(),
        actor.to_string()
    );
    identities.execute(db).await.map(drop)
}

async fn write_taste(db: &mut PgConnection, documents: &[&Prepared]) -> sqlx::Result<()> {
    let ids = column(documents, |document| &*document.user_id);
    let people = sqlx::query!(
        "INSERT INTO people (user_id, recipient_id, search_name, sharing, revision, digest, profile)
         SELECT * FROM unnest($1::text[], $2::uuid[], $3::text[], $4::boolean[], $5::bigint[], $6::bytea[], $7::text[]::json[])
         ON CONFLICT (user_id) DO UPDATE SET
             search_name = excluded.search_name, sharing = excluded.sharing AND NOT people.opted_out,
             revision = coalesce(excluded.revision, people.revision), digest = excluded.digest, profile = excluded.profile",
        &ids as &[&str],
        &column(documents, |document| recipient_id(&document.user_id)),
        &column(documents, |document| fold(&document.display_name)),
        &column(documents, |document| document.sharing),
        &column(documents, |document| document.revision) as &[Option<i64>],
        &column(documents, |document| &*document.digest) as &[&[u8]],
        &column(documents, |document| document.profile.as_deref()) as &[Option<&str>]
    );
    people.execute(&mut *db).await?;

    let (listers, friends): (Vec<_>, Vec<_>) = (documents.iter())
        .flat_map(|document| document.friends.iter().map(|friend| (&*document.user_id, friend.as_str())))
        .collect();
    // Only the difference is written, since friends change far less often than lists do.
    let listings = sqlx::query!(
        "WITH given AS (SELECT * FROM unnest($2::text[], $3::text[])),
         kept AS (SELECT user_id, friend_id FROM friend_listings WHERE user_id = ANY($1)),
         removed AS (DELETE FROM friend_listings WHERE (user_id, friend_id) IN (TABLE kept EXCEPT TABLE given))
         INSERT INTO friend_listings TABLE given EXCEPT TABLE kept",
        &ids as &[&str],
        &listers as &[&str],
        &friends as &[&str]
    );
    listings.execute(&mut *db).await?;

    let (owners, modes, packed): (Vec<_>, Vec<_>, Vec<_>) = (documents.iter())
        .flat_map(|document| {
            document.lists.iter().map(|(mode, list)| (&*document.user_id, mode.as_str(), list.as_str()))
        })
        .collect();
    sqlx::query!("DELETE FROM lists WHERE user_id = ANY($1)", &ids as &[&str]).execute(&mut *db).await?;
    let lists = sqlx::query!(
        "INSERT INTO lists (user_id, mode, packed) SELECT * FROM unnest($1::text[], $2::text[], $3::text[])",
        &owners as &[&str],
        &modes as &[&str],
        &packed as &[&str]
    );
    lists.execute(db).await.map(drop)
}

fn column<'a, T>(documents: &[&'a Prepared], field: impl Fn(&'a Prepared) -> T) -> Vec<T> {
    documents.iter().map(|document| field(document)).collect()
}

fn identity_columns<'a>(documents: &[&'a Prepared]) -> (Vec<&'a str>, Vec<&'a str>, Vec<&'a str>) {
    let rows = documents.iter().flat_map(|document| {
        document.account.identities.iter().map(|identity| (&*document.user_id, &*identity.issuer, &*identity.subject))
    });
    rows.collect()
}
