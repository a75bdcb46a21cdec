-- Users, clients, and the record of what one has allowed the other.
-- Identifiers use the C collation: they are compared on every call and never sorted for people.

-- One sequence for everyone, so that a deleted and re-imported person never repeats a version.
CREATE SEQUENCE data_versions;

-- Every known person has a row. One with no username cannot sign in by password.
CREATE TABLE users (
    id text COLLATE "C" PRIMARY KEY,
    display_name text NOT NULL,
    username text COLLATE "C" UNIQUE,
    password_hash text,
    is_admin boolean NOT NULL DEFAULT false,
    -- The built-in Backend sets a new one whenever it would answer this person differently.
    data_version bigint NOT NULL DEFAULT nextval('data_versions'),
    created_at timestamptz NOT NULL,
    disabled_at timestamptz
);

-- Who a person is at upstream sign-in providers.
CREATE TABLE identities (
    issuer text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    user_id text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    -- True when a person document named it, so that a later document may take it away.
    imported boolean NOT NULL,
    PRIMARY KEY (issuer, subject)
);
CREATE INDEX ON identities (user_id);

-- People who deleted their account. No import or sign-in brings them back while the row stands.
CREATE TABLE deleted_users (
    id text COLLATE "C" PRIMARY KEY,
    deleted_at timestamptz NOT NULL
);

CREATE TYPE client_origin AS ENUM ('operator', 'registration', 'document');

CREATE TABLE clients (
    id text COLLATE "C" PRIMARY KEY,
    origin client_origin NOT NULL,
    name text NOT NULL,
    redirect_uris text[] NOT NULL,
    auth_methods text[] NOT NULL,
    secret_hash bytea,
    jwks jsonb,
    jwks_uri text,
    -- Empty when the client registered none, which narrows nothing.
    scopes text[] NOT NULL DEFAULT '{}',
    pkce_exempt boolean NOT NULL DEFAULT false,
    machine boolean NOT NULL DEFAULT false,
    -- The operator's wording for the consent page.
    recipient text,
    retention text,
    registration_token_hash bytea,
    -- For a metadata document: when to fetch it again, unless the operator pinned this copy.
    fresh_until timestamptz,
    pinned boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL,
    first_used_at timestamptz,
    disabled_at timestamptz
);
CREATE INDEX ON clients (created_at) WHERE first_used_at IS NULL;

CREATE TABLE client_assertions (
    client_id text COLLATE "C" NOT NULL REFERENCES clients ON DELETE CASCADE,
    jti_hash bytea NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (client_id, jti_hash)
);
CREATE INDEX ON client_assertions (expires_at);

-- Ids are UUIDv7, so their order is the order of creation.
CREATE TABLE grants (
    id uuid PRIMARY KEY,
    -- Null for an agent with no person.
    user_id text COLLATE "C" REFERENCES users ON DELETE CASCADE,
    client_id text COLLATE "C" NOT NULL REFERENCES clients,
    -- The resource: null for /mcp, else a group, with the tools that the consent page showed.
    tool_group text COLLATE "C",
    tools text[],
    scopes text[] NOT NULL,
    wording_version integer NOT NULL,
    created_at timestamptz NOT NULL,
    revoked_at timestamptz,
    revoked_by text,
    revoked_reason text
);
CREATE INDEX ON grants (user_id, id);
CREATE INDEX ON grants (client_id, id);
CREATE INDEX grants_live_by_client ON grants (client_id) WHERE revoked_at IS NULL;
CREATE INDEX grants_revoked ON grants (id) WHERE revoked_at IS NOT NULL;
CREATE UNIQUE INDEX grants_of_agents ON grants (client_id, tool_group) WHERE user_id IS NULL AND revoked_at IS NULL;

CREATE TABLE authorization_codes (
    hash bytea PRIMARY KEY,
    grant_id uuid NOT NULL REFERENCES grants ON DELETE CASCADE,
    redirect_uri text NOT NULL,
    challenge text,
    expires_at timestamptz NOT NULL,
    spent_at timestamptz
);
CREATE INDEX ON authorization_codes (grant_id);
CREATE INDEX ON authorization_codes (expires_at);

-- Apart from grants, so that rotations and use never rewrite the rows that the gate reads.
CREATE TABLE refresh_chains (
    grant_id uuid PRIMARY KEY REFERENCES grants ON DELETE CASCADE,
    generation bigint NOT NULL,
    -- The newest generation whose access token was used.
    used_generation bigint NOT NULL DEFAULT 0,
    rotated_at timestamptz NOT NULL,
    -- When recent generations were spent.
    spendings jsonb NOT NULL DEFAULT '[]'
) WITH (fillfactor = 80);

CREATE TABLE grant_activity (
    grant_id uuid PRIMARY KEY REFERENCES grants ON DELETE CASCADE,
    last_used_at timestamptz NOT NULL,
    -- "UNIX_SECONDS TOOL", newest first.
    recent_calls text[] NOT NULL
) WITH (fillfactor = 70);

CREATE TYPE admitted_kind AS ENUM ('user', 'client', 'everyone');

CREATE TABLE group_admissions (
    tool_group text COLLATE "C" NOT NULL,
    kind admitted_kind NOT NULL,
    -- A user id or a client id; empty for everyone.
    subject text COLLATE "C" NOT NULL,
    PRIMARY KEY (tool_group, kind, subject)
);

-- "Everyone" means every person: an agent needs its client admitted by name.
-- PL/pgSQL keeps its plans, where an SQL function is parsed and planned again for every statement that calls it.
CREATE FUNCTION group_admits(group_name text, user_id text, client_id text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN $2 IS NOT NULL AND EXISTS (SELECT FROM group_admissions WHERE (tool_group, kind, subject) = ($1, 'everyone', ''))
        OR EXISTS (SELECT FROM group_admissions WHERE (tool_group, kind, subject) = ($1, 'user', $2))
        OR EXISTS (SELECT FROM group_admissions WHERE (tool_group, kind, subject) = ($1, 'client', $3));
END
$$;

-- The one key that NIJU_SECRET encrypts. All others are derived from it or encrypted under it.
CREATE TABLE root_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    sealed bytea NOT NULL
);

CREATE TABLE signing_keys (
    id text COLLATE "C" PRIMARY KEY,
    sealed bytea NOT NULL,
    created_at timestamptz NOT NULL,
    retired_at timestamptz,
    revoked_at timestamptz
);
CREATE UNIQUE INDEX one_current_signing_key ON signing_keys ((true)) WHERE retired_at IS NULL;

CREATE TABLE service_tokens (
    id uuid PRIMARY KEY,
    name text NOT NULL,
    hash bytea NOT NULL UNIQUE,
    scopes text[] NOT NULL,
    created_at timestamptz NOT NULL,
    revoked_at timestamptz
);
CREATE UNIQUE INDEX ON service_tokens (name) WHERE revoked_at IS NULL;

-- An admission must not outlive its person, or it would pass to the next holder of the id.
CREATE FUNCTION forget_admissions() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM group_admissions WHERE kind = 'user' AND subject = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER forget_admissions AFTER DELETE ON users FOR EACH ROW EXECUTE FUNCTION forget_admissions();
