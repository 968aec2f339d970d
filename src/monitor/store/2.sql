-- Released: never edit this file.

-- A visit to a site that has begun and has no check yet. One that never gets a check still counts against the budget.
CREATE TABLE turns (
  site TEXT NOT NULL,
  began_at INTEGER NOT NULL,
  ends_at INTEGER NOT NULL,
  -- The id that its check will have. NULL once none is expected.
  job TEXT,
  search_id INTEGER NOT NULL,
  -- Who asked for the search, unless the schedule did.
  actor TEXT,
  -- Who runs it.
  holder TEXT NOT NULL
) STRICT;
CREATE INDEX turns_by_job ON turns (job) WHERE job IS NOT NULL;
