-- The audit log, and what replicas need to work as one.

-- Written at the full rate of calls, so it has one index. Page by `at`, WITH TIES.
CREATE TABLE audit_calls (
    at timestamptz NOT NULL,
    -- A keyed pseudonym of the person, or of the agent's client.
    subject bigint NOT NULL,
    result_count integer NOT NULL,
    latency_us integer NOT NULL,
    tool text COLLATE "C" NOT NULL,
    error_code text COLLATE "C"
);
CREATE INDEX ON audit_calls (at);

-- The same calls as a histogram, so that charts need not read them.
CREATE TABLE call_stats (
    hour timestamptz NOT NULL,
    tool text COLLATE "C" NOT NULL,
    -- The bucket's upper bound.
    latency_us integer NOT NULL,
    calls bigint NOT NULL,
    errors bigint NOT NULL,
    PRIMARY KEY (hour, tool, latency_us)
);

CREATE TABLE audit_events (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    target text NOT NULL,
    detail text NOT NULL
);
CREATE INDEX ON audit_events (at);
CREATE INDEX ON audit_events (action, at);
CREATE INDEX ON audit_events (actor, at);
CREATE INDEX ON audit_events (target, at);

-- A ring: `slot` is `id` modulo the ring's size.
CREATE SEQUENCE connection_attempt_ids;
CREATE TABLE connection_attempts (
    slot integer PRIMARY KEY,
    id bigint NOT NULL,
    at timestamptz NOT NULL,
    client_id text NOT NULL,
    grant_id uuid UNIQUE,
    step text NOT NULL,
    refusal text
);
CREATE INDEX ON connection_attempts (client_id, id);

CREATE TABLE jobs (
    name text PRIMARY KEY,
    due_at timestamptz NOT NULL
);

-- When each caller's allowance is whole again. Losing it in a crash forgives a minute of calls.
CREATE UNLOGGED TABLE rate_limits (
    subject bigint PRIMARY KEY,
    refilled_at_ns bigint NOT NULL
);

-- Open legacy SSE streams, and encrypted answers on their way to the replica that holds the stream.
CREATE UNLOGGED TABLE streams (
    id uuid PRIMARY KEY,
    grant_id uuid NOT NULL,
    replica uuid NOT NULL,
    opened_at timestamptz NOT NULL
);
CREATE UNLOGGED TABLE stream_messages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    stream_id uuid NOT NULL REFERENCES streams ON DELETE CASCADE,
    sealed bytea NOT NULL
);
