-- One schema for SQLite and PostgreSQL, so only TEXT and BIGINT. Times are Unix milliseconds.

CREATE TABLE models (
    name TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    file TEXT NOT NULL,
    imported_ms BIGINT NOT NULL,
    -- 1 once an operator has accepted that the model's APCER is unknown.
    has_consent BIGINT NOT NULL
);

-- A stack for each kind of model: the highest position is active, and a rollback removes it.
CREATE TABLE activations (
    kind TEXT NOT NULL,
    position BIGINT NOT NULL,
    name TEXT NOT NULL,
    activated_ms BIGINT NOT NULL,
    PRIMARY KEY (kind, position)
);

-- Open challenges. Answering one deletes it.
CREATE TABLE challenges (
    id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    flashes TEXT NOT NULL,
    issued_ms BIGINT NOT NULL,
    expires_ms BIGINT NOT NULL
);
CREATE INDEX challenges_by_caller ON challenges (caller, expires_ms);

-- The audit log: digests and verdicts, never pixels.
CREATE TABLE verifications (
    request_id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    created_ms BIGINT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX verifications_by_age ON verifications (created_ms);
