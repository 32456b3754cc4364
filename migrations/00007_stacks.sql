-- +goose Up

LOCK pipelines, runs, states, state_versions;

-- When the fetch began on which a template's stacks were last found, so that a slower and older one does not undo that.
ALTER TABLE pipelines ADD stacks_found_at timestamptz;

CREATE TABLE stacks (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    template_id  bigint  NOT NULL REFERENCES pipelines ON DELETE CASCADE,
    directory    text    NOT NULL,
    -- Null where the stack cannot have one.
    pipeline_id  bigint UNIQUE REFERENCES pipelines ON DELETE CASCADE,
    status       text    NOT NULL,
    -- The pull request that proposed it, or 0.
    pull_request bigint  NOT NULL,
    last_commit  text    NOT NULL,
    kept         boolean NOT NULL,
    detail       bytea   NOT NULL
);
CREATE UNIQUE INDEX ON stacks (template_id, md5(directory));

-- The commit that what a stack manages is known to match, as of that version of its pipeline. It is empty if none is.
-- A table of its own, since runs lock these rows after their pipeline, and a batch locks those of stacks before.
CREATE TABLE live_commits (
    pipeline_id bigint PRIMARY KEY REFERENCES pipelines ON DELETE CASCADE,
    project_id  bigint NOT NULL,
    directories text[] NOT NULL DEFAULT '{}',
    ref         text   NOT NULL DEFAULT '',
    revision    text   NOT NULL DEFAULT '',
    version     bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON live_commits (project_id);

-- What one push, pull request or request asks of a template. A forge's event is stored first, and done by a job.
CREATE TABLE batches (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    template_id bigint      NOT NULL REFERENCES pipelines ON DELETE CASCADE,
    key         text,
    delivery_id bigint      NOT NULL,
    ref         text        NOT NULL,
    request     bytea       NOT NULL,
    attempts    integer     NOT NULL DEFAULT 0,
    done        boolean     NOT NULL DEFAULT false,
    -- The commit and the order of its stacks, once those are known.
    revision    text        NOT NULL DEFAULT '',
    stack_order bytea       NOT NULL DEFAULT '{}',
    created_at  timestamptz NOT NULL DEFAULT now(),
    UNIQUE (template_id, key)
);
CREATE INDEX ON batches (template_id, id);
CREATE INDEX batches_pending ON batches (template_id, id) WHERE NOT done;

CREATE TABLE batch_runs (
    run_id    bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    batch_id  bigint  NOT NULL REFERENCES batches ON DELETE CASCADE,
    directory text    NOT NULL,
    -- That of its pipeline, or 0 if the run sets variables.
    version   bigint  NOT NULL,
    -- Says that the run has succeeded, and that the stacks which its outputs concern have been started.
    followed  boolean NOT NULL DEFAULT false
);
CREATE INDEX ON batch_runs (batch_id);

-- The directory of the earlier stack that the run waits for, or was skipped for.
ALTER TABLE runs ADD awaits text NOT NULL DEFAULT '';

-- The root outputs that a pipeline's newest Apply left in one place.
CREATE TABLE outputs (
    action_execution_id uuid PRIMARY KEY,
    pipeline_id         bigint      NOT NULL REFERENCES pipelines ON DELETE CASCADE,
    project_id          bigint      NOT NULL,
    working_directory   text        NOT NULL,
    tf_workspace        text        NOT NULL,
    artifact            text        NOT NULL,
    -- A hash that names the state in a remote backend.
    address             text        NOT NULL,
    -- Redacted, as a JSON list.
    document            bytea       NOT NULL,
    -- A hash of each value, by name. Sealed, since a weak secret can be guessed from one.
    sealed_digests      bytea       NOT NULL,
    has_resources       boolean     NOT NULL,
    started_at          timestamptz NOT NULL,
    stored_at           timestamptz NOT NULL
);
CREATE INDEX ON outputs (pipeline_id);
CREATE INDEX ON outputs (project_id, md5(working_directory));
CREATE INDEX ON outputs (address);

-- The lock that a person's tool has taken, as JSON. An Apply's is locked_by.
ALTER TABLE states ADD person_lock jsonb;
ALTER TABLE state_versions ADD author jsonb;
