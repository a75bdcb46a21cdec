-- Counts the reloads asked for in the console. Each replica reads its adapter files again when the count grows.
CREATE TABLE adapter_reloads (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    generation bigint NOT NULL
);
INSERT INTO adapter_reloads (generation) VALUES (0);
