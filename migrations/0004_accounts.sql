-- Signing in: browser sessions, passkeys, one-time links, and the slowing of failed attempts.

CREATE TYPE sign_in_method AS ENUM ('password', 'passkey', 'upstream');

-- Only a signed-in person has a row, and it holds a hash of the cookie, never the cookie.
CREATE TABLE sessions (
    hash bytea PRIMARY KEY,
    user_id text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    method sign_in_method NOT NULL,
    device text NOT NULL,
    data jsonb NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (user_id, created_at);
CREATE INDEX ON sessions (expires_at);

CREATE TABLE passkeys (
    id uuid PRIMARY KEY,
    user_id text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    -- A passkey works only on the domain that it was made for.
    domain text NOT NULL,
    credential_id bytea NOT NULL UNIQUE,
    credential jsonb NOT NULL,
    name text NOT NULL,
    created_at timestamptz NOT NULL,
    last_used_at timestamptz
);
CREATE INDEX ON passkeys (user_id);

-- An admin who has a passkey must use it, and no upstream provider vouches for an admin.
CREATE FUNCTION may_sign_in(person users, method sign_in_method, domain text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN $1.disabled_at IS NULL AND (
        NOT $1.is_admin
        OR $2 = 'passkey'
        OR $2 = 'password' AND NOT EXISTS (SELECT FROM passkeys p WHERE p.user_id = $1.id AND p.domain = $3)
    );
END
$$;

-- Challenges travel sealed in the page. One is recorded only once a valid answer has spent it.
CREATE TABLE spent_challenges (
    hash bytea PRIMARY KEY,
    expires_at timestamptz NOT NULL
);

-- Invitation and reset links. A new one replaces the last.
CREATE TABLE password_links (
    user_id text COLLATE "C" PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    hash bytea NOT NULL UNIQUE,
    expires_at timestamptz NOT NULL
);

-- `subject` is a keyed pseudonym of an account, an address, or one at the other.
CREATE UNLOGGED TABLE sign_in_failures (
    subject bigint PRIMARY KEY,
    forgiven_at timestamptz NOT NULL
);

-- For the console's searches.
CREATE INDEX users_by_display_name ON users ((lower(display_name) COLLATE "C"));
CREATE INDEX users_admins ON users (id) WHERE is_admin;
CREATE INDEX users_disabled ON users (id) WHERE disabled_at IS NOT NULL;
CREATE INDEX grants_by_scope ON grants USING gin (scopes);
