-- A Briefing, as JSON, or empty if there is none.
ALTER TABLE messages ADD COLUMN briefing BLOB NOT NULL DEFAULT x'';

-- The ledger has a row for each request to a model. Rows outlive their session.
-- Each holds the running totals up to itself, so what any period cost is the
-- difference between two rows, however many lie between them. There is no index
-- by session, since every answer would wait for one more page to reach the disk.
CREATE TABLE requests (
    at                 INTEGER PRIMARY KEY, -- when it ended, moved on if that microsecond is taken
    running_tokens     INTEGER NOT NULL,
    running_cost       INTEGER NOT NULL,
    running_turns      INTEGER NOT NULL,
    starts_turn        INTEGER NOT NULL,
    open_turn          INTEGER NOT NULL, -- its turn's prompt until that turn has ended, and then 0
    input_tokens       INTEGER NOT NULL,
    cached_tokens      INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens      INTEGER NOT NULL,
    reasoning_tokens   INTEGER NOT NULL,
    estimated          INTEGER NOT NULL,
    cost               INTEGER, -- in billionths of a dollar, or NULL if the price is unknown
    outcome            TEXT NOT NULL,
    session            TEXT NOT NULL, -- an id, or empty
    agent              TEXT NOT NULL,
    model              TEXT NOT NULL,
    host               TEXT NOT NULL,
    project            TEXT NOT NULL
) STRICT;
CREATE INDEX requests_of_open_turns ON requests (open_turn) WHERE open_turn <> 0;

-- It starts with the usage that the active branches show. The first column
-- keeps each message's time, unless an earlier message has taken it.
INSERT INTO requests
SELECT n + max(created_at - n) OVER earlier, sum(input_tokens + output_tokens) OVER earlier, 0, 0, 0, 0,
       input_tokens, cached_tokens, 0, output_tokens, 0, 0, NULL, 'answered', id, agent, model, '', ''
FROM (SELECT row_number() OVER (ORDER BY m.created_at, m.key) AS n,
             m.created_at, m.input_tokens, m.cached_tokens, m.output_tokens, m.model, s.id, s.agent
      FROM messages m JOIN sessions s ON s.key = m.session
      WHERE m.active AND m.input_tokens + m.output_tokens > 0)
WINDOW earlier AS (ORDER BY n ROWS UNBOUNDED PRECEDING);

-- A session or a note names its project by its directory, which is empty for a
-- global one. A project's key is its partition of the search indexes.
CREATE TABLE projects (
    key INTEGER PRIMARY KEY,
    dir TEXT NOT NULL UNIQUE
) STRICT;
INSERT INTO projects VALUES (0, '');

ALTER TABLE sessions ADD COLUMN project TEXT NOT NULL DEFAULT '';
DROP INDEX sessions_by_update;

-- The greater a session's recency, the later it was changed, whatever the clock said.
ALTER TABLE sessions ADD COLUMN recency INTEGER NOT NULL DEFAULT 0;
UPDATE sessions SET recency = ranked.n
FROM (SELECT key, row_number() OVER (ORDER BY updated_at, key) AS n FROM sessions) AS ranked WHERE ranked.key = sessions.key;
CREATE INDEX sessions_by_project ON sessions (project, recency);

-- Whether the search index may still hold terms of messages that it no longer finds.
ALTER TABLE sessions ADD COLUMN needs_purge INTEGER NOT NULL DEFAULT 0;

ALTER TABLE notes ADD COLUMN project TEXT NOT NULL DEFAULT '';
ALTER TABLE notes ADD COLUMN supersedes INTEGER; -- the older note that it corrects, or NULL
DROP INDEX trusted_notes;
CREATE INDEX notes_by_project ON notes (project);
CREATE INDEX trusted_notes ON notes (project) WHERE trusted;
CREATE INDEX corrections ON notes (supersedes) WHERE supersedes IS NOT NULL;

-- The corrections that are in force. They follow from the notes.
CREATE TABLE supersessions (
    project   TEXT NOT NULL, -- the one project in which it holds, or empty for all
    note      INTEGER NOT NULL,
    successor INTEGER NOT NULL,
    PRIMARY KEY (note, project)
) STRICT, WITHOUT ROWID;
CREATE INDEX supersessions_by_project ON supersessions (project);

-- Its one row says up to which message the search index is complete.
CREATE TABLE indexed (message INTEGER NOT NULL) STRICT;
INSERT INTO indexed VALUES (coalesce((SELECT rowid FROM message_index ORDER BY rowid DESC LIMIT 1), 0));

-- Each record is the JSON of a Review, a Finding or a Dismissal.
CREATE TABLE reviews (
    key        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    created_at INTEGER NOT NULL,
    project    TEXT NOT NULL,
    work_tree  TEXT NOT NULL,
    record     BLOB NOT NULL
) STRICT;

CREATE TABLE review_sessions (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    review  INTEGER NOT NULL REFERENCES reviews ON DELETE CASCADE
) STRICT;
CREATE INDEX sessions_by_review ON review_sessions (review);
CREATE TRIGGER erase_review AFTER DELETE ON review_sessions
WHEN NOT EXISTS (SELECT 1 FROM review_sessions WHERE review = old.review)
BEGIN
    DELETE FROM reviews WHERE key = old.review;
END;

-- The files as reviewers last saw them, masked.
CREATE TABLE review_texts (
    review INTEGER NOT NULL REFERENCES reviews ON DELETE CASCADE,
    digest TEXT NOT NULL,
    text   TEXT NOT NULL,
    UNIQUE (review, digest)
) STRICT;

CREATE TABLE findings (
    key    INTEGER PRIMARY KEY AUTOINCREMENT,
    review INTEGER NOT NULL REFERENCES reviews ON DELETE CASCADE,
    record BLOB NOT NULL
) STRICT;
CREATE INDEX findings_by_review ON findings (review);

CREATE TABLE dismissals (
    finding    INTEGER PRIMARY KEY, -- which may since have been erased
    repository TEXT NOT NULL,
    record     BLOB NOT NULL
) STRICT;
