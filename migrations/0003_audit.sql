-- What a record is searched by, and the seal that shows an edit. The service fills these in for older records, which it
-- knows by their having no verdict.
ALTER TABLE verifications ADD COLUMN verdict TEXT;
ALTER TABLE verifications ADD COLUMN transaction_id TEXT;
ALTER TABLE verifications ADD COLUMN subject TEXT;
ALTER TABLE verifications ADD COLUMN seal TEXT;
-- A hash of the caller and its Idempotency-Key.
ALTER TABLE verifications ADD COLUMN retry_key TEXT;

CREATE INDEX verifications_by_caller ON verifications (caller, created_ms);
CREATE INDEX verifications_by_verdict ON verifications (verdict, created_ms);
CREATE INDEX verifications_by_caller_and_verdict ON verifications (caller, verdict, created_ms);
CREATE INDEX verifications_by_transaction ON verifications (transaction_id, created_ms) WHERE transaction_id IS NOT NULL;
CREATE INDEX verifications_by_subject ON verifications (subject, created_ms) WHERE subject IS NOT NULL;
CREATE UNIQUE INDEX verifications_by_retry_key ON verifications (retry_key) WHERE retry_key IS NOT NULL;

ALTER TABLE challenges ADD COLUMN subject TEXT;
ALTER TABLE challenges ADD COLUMN transaction_id TEXT;

-- A subject's attempts that have not ended live. The id is that of the challenge, or else of the request.
CREATE TABLE attempts (
    id TEXT PRIMARY KEY,
    caller TEXT NOT NULL,
    subject TEXT NOT NULL,
    at_ms BIGINT NOT NULL
);
CREATE INDEX attempts_by_subject ON attempts (subject, caller, at_ms);
