-- Every change to the registry. Nothing is ever deleted from it.
CREATE TABLE model_history (
    number BIGINT PRIMARY KEY,
    at_ms BIGINT NOT NULL,
    -- import, activate, rollback or delete.
    action TEXT NOT NULL,
    -- For a rollback, the model that it undid.
    name TEXT NOT NULL,
    -- NULL for a built-in model's activation from before this table.
    digest TEXT,
    actor TEXT NOT NULL
);

INSERT INTO model_history (number, at_ms, action, name, digest, actor)
SELECT ROW_NUMBER() OVER (ORDER BY at_ms, position), at_ms, action, name, digest, 'unknown'
FROM (
    SELECT imported_ms AS at_ms, 0 AS position, 'import' AS action, name, digest FROM models
    UNION ALL
    SELECT activated_ms, position, 'activate', activations.name, digest
    FROM activations LEFT JOIN models ON models.name = activations.name
) AS known;

-- What the service that started last has to tell the command line, as JSON.
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);
