-- Times are Unix microseconds. AUTOINCREMENT keeps public ids from being reused.
-- Long values come last in a row, so that the others can be read without them.

CREATE TABLE sessions (
    key        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    head       INTEGER NOT NULL, -- a message, or 0
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    agent      TEXT NOT NULL,
    source     TEXT NOT NULL,
    principal  TEXT NOT NULL,
    title      TEXT NOT NULL
) STRICT;
CREATE INDEX sessions_by_update ON sessions (updated_at);

CREATE TABLE messages (
    key               INTEGER PRIMARY KEY AUTOINCREMENT,
    session           INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    parent            INTEGER NOT NULL, -- a message, or 0
    active            INTEGER NOT NULL, -- whether it is the head or an ancestor of it
    depth             INTEGER NOT NULL,
    kind              TEXT NOT NULL,
    created_at        INTEGER NOT NULL,
    speaker_kind      TEXT NOT NULL,
    speaker_id        TEXT NOT NULL,
    speaker_tier      TEXT NOT NULL,
    call_count        INTEGER NOT NULL,
    failure           TEXT NOT NULL,
    withheld          INTEGER NOT NULL, -- whether a safety system ended the turn
    model             TEXT NOT NULL,
    input_tokens      INTEGER NOT NULL,
    cached_tokens     INTEGER NOT NULL,
    output_tokens     INTEGER NOT NULL,
    window_configured INTEGER NOT NULL,
    window_tokens     INTEGER NOT NULL,
    window_from       INTEGER NOT NULL,
    window_whole_from INTEGER NOT NULL,
    text              TEXT NOT NULL,
    replay            BLOB NOT NULL
) STRICT;
CREATE INDEX messages_by_session ON messages (session, active);

CREATE TABLE calls (
    key           INTEGER PRIMARY KEY,
    message       INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    id            TEXT NOT NULL,
    name          TEXT NOT NULL,
    failed        INTEGER NOT NULL,
    output_head   TEXT NOT NULL,
    output_bytes  INTEGER NOT NULL,
    output_images INTEGER NOT NULL,
    arguments     BLOB NOT NULL
) STRICT;
CREATE INDEX calls_by_message ON calls (message);

CREATE TABLE outputs (
    call INTEGER PRIMARY KEY REFERENCES calls ON DELETE CASCADE,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE images (
    key        INTEGER PRIMARY KEY,
    call       INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE,
    media_type TEXT NOT NULL,
    data       BLOB NOT NULL
) STRICT;
CREATE INDEX images_by_call ON images (call);

CREATE TABLE notes (
    key        INTEGER PRIMARY KEY AUTOINCREMENT,
    trusted    INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    speaker_id TEXT NOT NULL,
    tags       BLOB NOT NULL, -- each followed by the byte 0xFF
    text       TEXT NOT NULL
) STRICT;
CREATE INDEX trusted_notes ON notes (key) WHERE trusted;

-- The terms are made in Go; the tokenizer only has to split them at spaces.
CREATE VIRTUAL TABLE message_index      USING fts5 (terms, tokenize = "ascii tokenchars '+#'", detail = none, columnsize = 0);
CREATE VIRTUAL TABLE note_index         USING fts5 (terms, tokenize = "ascii tokenchars '+#'", detail = none, columnsize = 0);
CREATE VIRTUAL TABLE trusted_note_index USING fts5 (terms, tokenize = "ascii tokenchars '+#'", detail = none, columnsize = 0);
INSERT INTO message_index      (message_index, rank)      VALUES ('secure-delete', 1);
INSERT INTO note_index         (note_index, rank)         VALUES ('secure-delete', 1);
INSERT INTO trusted_note_index (trusted_note_index, rank) VALUES ('secure-delete', 1);
