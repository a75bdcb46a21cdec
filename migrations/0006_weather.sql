-- Weather, shared by the replicas. Nothing here refers to a person or a call.

CREATE TABLE weather_regions (
    region_key text PRIMARY KEY,
    snapshot jsonb,
    fresh_until timestamptz,
    -- No replica refreshes before this. It serves as the lease of a running refresh and as the back-off.
    next_refresh_at timestamptz NOT NULL,
    failures integer NOT NULL DEFAULT 0
);

-- Requests reserved on the current Korean day.
CREATE TABLE weather_budget (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    day date NOT NULL,
    requests bigint NOT NULL
);
