-- +goose Up

LOCK members, tokens;

-- Somebody who has signed in through the provider.
CREATE TABLE people (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    issuer  text NOT NULL,
    subject text NOT NULL,
    UNIQUE (issuer, subject)
);
ALTER TABLE members ADD person_id bigint REFERENCES people, ADD UNIQUE (person_id, workspace_id);

-- A session that was opened through the provider is a person's, in all their workspaces.
ALTER TABLE tokens ALTER member_id DROP NOT NULL, ADD person_id bigint REFERENCES people,
    ADD CHECK ((member_id IS NULL) <> (person_id IS NULL));

-- The members of other workspaces that an operator's tokens act as.
CREATE TABLE operator_reach (
    owner_id  bigint NOT NULL REFERENCES members ON DELETE CASCADE,
    member_id bigint NOT NULL REFERENCES members ON DELETE CASCADE,
    PRIMARY KEY (owner_id, member_id)
);
CREATE INDEX ON operator_reach (member_id);

-- Format 1 finds them by email. That is kept as it stands, and followed while such a node writes.
CREATE VIEW operator_reach_by_email AS
    SELECT owner.id AS owner_id, m.id AS member_id FROM members owner JOIN members m ON m.email = owner.email AND m.id <> owner.id
    WHERE owner.id IN (SELECT member_id FROM tokens WHERE operator);
INSERT INTO operator_reach TABLE operator_reach_by_email;
-- +goose StatementBegin
CREATE FUNCTION extend_operator_reach() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO operator_reach TABLE operator_reach_by_email ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER written_by_format_1 AFTER INSERT OR UPDATE OF email ON members FOR EACH ROW
    WHEN (current_setting('planward.format', true) IS NULL) EXECUTE FUNCTION extend_operator_reach();
CREATE TRIGGER written_by_format_1 AFTER INSERT ON tokens FOR EACH ROW
    WHEN (NEW.operator AND current_setting('planward.format', true) IS NULL) EXECUTE FUNCTION extend_operator_reach();

CREATE TABLE forge_logins (
    workspace_id bigint NOT NULL REFERENCES workspaces,
    login        text   NOT NULL,
    member_id    bigint NOT NULL REFERENCES members ON DELETE CASCADE,
    PRIMARY KEY (workspace_id, login)
);
CREATE INDEX ON forge_logins (member_id);

CREATE TABLE groups (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace_id bigint NOT NULL REFERENCES workspaces,
    name         text   NOT NULL,
    role         text   NOT NULL,
    -- Empty where admins choose the members.
    sso_group    text   NOT NULL
);
CREATE UNIQUE INDEX ON groups (workspace_id, lower(name));
CREATE INDEX ON groups (sso_group);

CREATE TABLE group_members (
    group_id  bigint NOT NULL REFERENCES groups ON DELETE CASCADE,
    member_id bigint NOT NULL REFERENCES members ON DELETE CASCADE,
    PRIMARY KEY (group_id, member_id)
);
CREATE INDEX ON group_members (member_id);

CREATE TABLE grants (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    group_id   bigint REFERENCES groups ON DELETE CASCADE,
    member_id  bigint REFERENCES members ON DELETE CASCADE,
    role       text   NOT NULL,
    CHECK ((group_id IS NULL) <> (member_id IS NULL)),
    UNIQUE (group_id, project_id),
    UNIQUE (member_id, project_id)
);
CREATE INDEX ON grants (project_id);

-- What the forge's events have said of a pull request. Either text is empty until it is known.
CREATE TABLE pull_requests (
    project_id     bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    number         bigint NOT NULL,
    author_login   text   NOT NULL,
    merge_revision text   NOT NULL,
    PRIMARY KEY (project_id, number)
);
CREATE INDEX ON pull_requests (project_id, merge_revision);
