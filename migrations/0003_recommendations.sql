-- The built-in Backend. Exclusions are applied on import, so no allergy, dislike or tag is stored.

CREATE TABLE people (
    user_id text COLLATE "C" PRIMARY KEY REFERENCES users ON DELETE CASCADE,
    -- A hash of the user id. It is short enough to go inside a recipient key.
    recipient_id uuid NOT NULL UNIQUE,
    -- The document's, which tools give even if the account is renamed. Then the same without case or spacing.
    display_name text NOT NULL DEFAULT '',
    search_name text COLLATE "C" NOT NULL DEFAULT '',
    sharing boolean NOT NULL,
    -- The person turned sharing off, or may have since a restored backup. No import undoes that.
    opted_out boolean NOT NULL DEFAULT false,
    revision bigint,
    -- Tells an unchanged document. Null when there is none; empty when the next import must apply.
    digest bytea,
    profile json
);

-- Whom each document names. The other person need not exist yet.
CREATE TABLE friend_listings (
    user_id text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    friend_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (user_id, friend_id)
);

-- The one statement of who may see whose gift list.
CREATE VIEW gift_access AS
SELECT mine.user_id AS viewer_id, owner.user_id AS owner_id, owner.recipient_id, owner.search_name, owner.display_name
FROM friend_listings mine
JOIN friend_listings theirs ON theirs.user_id = mine.friend_id AND theirs.friend_id = mine.user_id
JOIN people owner ON owner.user_id = mine.friend_id AND owner.sharing
JOIN users ON users.id = owner.user_id AND users.disabled_at IS NULL;

CREATE TABLE lists (
    user_id text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    mode text COLLATE "C" NOT NULL CHECK (mode IN ('self', 'gift')),
    -- See src/recommend/list/packed.rs.
    packed text NOT NULL,
    PRIMARY KEY (user_id, mode)
);
-- Compressed in place, a list is read from one page.
ALTER TABLE lists ALTER packed SET STORAGE MAIN;
DO $$ BEGIN
    ALTER TABLE lists ALTER packed SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;

CREATE TABLE feedback (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    key_hash bytea NOT NULL,
    -- Whose list the item was on.
    owner_id text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    mode text NOT NULL,
    recommendation_id text NOT NULL,
    product_id text,
    verdict text NOT NULL CHECK (verdict IN ('like', 'dislike', 'already_have')),
    recorded_at timestamptz NOT NULL,
    UNIQUE (user_id, key_hash)
);
CREATE INDEX ON feedback (owner_id);

CREATE TABLE hidden_items (
    user_id text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    owner_id text COLLATE "C" NOT NULL REFERENCES users ON DELETE CASCADE,
    -- The product id if the item has one, so that it stays hidden in later lists.
    item text COLLATE "C" NOT NULL,
    -- A later `like` takes back a `dislike`, but not an `already_have`.
    verdict text NOT NULL,
    PRIMARY KEY (owner_id, user_id, item, verdict)
);
CREATE INDEX ON hidden_items (user_id);
