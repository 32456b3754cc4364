-- +goose Up

-- The findings and the report of a script, as compressed JSON.
CREATE TABLE scans (
    action_execution_id uuid  PRIMARY KEY REFERENCES action_executions ON DELETE CASCADE,
    document            bytea NOT NULL
);

-- Empty means all. The id of a deleted pipeline stays, so that the webhook never widens to all.
ALTER TABLE webhooks ADD pipeline_ids bigint[] NOT NULL DEFAULT '{}';
