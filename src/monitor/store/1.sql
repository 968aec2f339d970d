-- Released: never edit this file. A change of the schema is a further file. docs/history.md describes each table.
-- Times are milliseconds since 1970, UTC. Amounts are exact decimals, as text.

CREATE TABLE searches (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  key TEXT NOT NULL UNIQUE,
  site TEXT NOT NULL,
  flow TEXT NOT NULL,
  params TEXT NOT NULL,
  filter TEXT NOT NULL,
  date TEXT,
  due_at INTEGER,
  -- Its last check.
  checked_at INTEGER,
  status TEXT,
  reason TEXT,
  -- Its last answer.
  answered_at INTEGER,
  amount TEXT,
  currency TEXT,
  basis TEXT,
  series TEXT
) STRICT;

CREATE TABLE watches (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL UNIQUE,
  site TEXT NOT NULL,
  flow TEXT NOT NULL,
  schedule TEXT NOT NULL,
  stale_after_ms INTEGER NOT NULL,
  created_at INTEGER NOT NULL,
  -- In the watch file. NULL once it is no longer there.
  position INTEGER
) STRICT;

CREATE TABLE watch_searches (
  watch_id INTEGER NOT NULL REFERENCES watches,
  search_id INTEGER NOT NULL REFERENCES searches,
  added_at INTEGER NOT NULL,
  PRIMARY KEY (watch_id, search_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX watch_searches_by_search ON watch_searches (search_id);

CREATE TABLE checks (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  uid TEXT NOT NULL UNIQUE,
  search_id INTEGER NOT NULL REFERENCES searches,
  site TEXT NOT NULL,
  origin TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  elapsed_ms INTEGER NOT NULL,
  attempts INTEGER NOT NULL,
  proxy TEXT,
  signed_in INTEGER NOT NULL,
  status TEXT NOT NULL,
  reason TEXT,
  amount TEXT,
  currency TEXT,
  basis TEXT,
  confidence REAL,
  trace_id TEXT,
  result TEXT NOT NULL
) STRICT;
CREATE INDEX checks_by_search ON checks (search_id);
CREATE INDEX checks_by_site ON checks (site);
CREATE INDEX checks_by_time ON checks (started_at);
CREATE INDEX checks_by_trace ON checks (trace_id) WHERE trace_id IS NOT NULL;

CREATE TABLE offers (
  check_id INTEGER NOT NULL REFERENCES checks ON DELETE CASCADE,
  position INTEGER NOT NULL,
  amount TEXT NOT NULL,
  currency TEXT NOT NULL,
  basis TEXT NOT NULL,
  total TEXT,
  details TEXT NOT NULL,
  PRIMARY KEY (check_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE watch_checks (
  check_id INTEGER NOT NULL REFERENCES checks ON DELETE CASCADE,
  watch_id INTEGER NOT NULL REFERENCES watches,
  PRIMARY KEY (check_id, watch_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX watch_checks_by_watch ON watch_checks (watch_id, check_id);

CREATE TABLE rounds (
  watch_id INTEGER NOT NULL REFERENCES watches,
  started_at INTEGER NOT NULL,
  series TEXT NOT NULL,
  lowest TEXT NOT NULL,
  PRIMARY KEY (watch_id, started_at, series)
) STRICT, WITHOUT ROWID;

CREATE TABLE alert_states (
  search_id INTEGER NOT NULL REFERENCES searches ON DELETE CASCADE,
  watch_id INTEGER NOT NULL REFERENCES watches,
  series TEXT NOT NULL,
  state TEXT NOT NULL,
  PRIMARY KEY (search_id, watch_id, series)
) STRICT, WITHOUT ROWID;

CREATE TABLE alerts (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  uid TEXT NOT NULL UNIQUE,
  kind TEXT NOT NULL,
  created_at INTEGER NOT NULL,
  watch_id INTEGER REFERENCES watches,
  series TEXT,
  -- While this is set, the body may still grow and nothing is sent.
  held_until INTEGER,
  body TEXT NOT NULL
) STRICT;
CREATE INDEX alerts_held ON alerts (watch_id) WHERE held_until IS NOT NULL;
CREATE INDEX alerts_by_time ON alerts (created_at);

CREATE TABLE deliveries (
  alert_id INTEGER NOT NULL REFERENCES alerts ON DELETE CASCADE,
  channel TEXT NOT NULL,
  attempts INTEGER NOT NULL,
  next_at INTEGER NOT NULL,
  delivered_at INTEGER,
  error TEXT,
  PRIMARY KEY (alert_id, channel)
) STRICT, WITHOUT ROWID;
CREATE INDEX deliveries_pending ON deliveries (channel, alert_id) WHERE delivered_at IS NULL;

CREATE TABLE sites (
  name TEXT PRIMARY KEY,
  -- NULL once it is no longer in the watch file.
  url TEXT,
  failures INTEGER NOT NULL DEFAULT 0,
  blocks INTEGER NOT NULL DEFAULT 0,
  tripped_at INTEGER,
  paused_until INTEGER
) STRICT, WITHOUT ROWID;

CREATE TABLE baselines (
  site TEXT NOT NULL,
  flow TEXT NOT NULL,
  step TEXT NOT NULL,
  confidence REAL NOT NULL,
  falls INTEGER NOT NULL,
  PRIMARY KEY (site, flow, step)
) STRICT, WITHOUT ROWID;

CREATE TABLE problems (
  kind TEXT NOT NULL,
  subject TEXT NOT NULL,
  message TEXT NOT NULL,
  search_id INTEGER,
  since INTEGER NOT NULL,
  told_at INTEGER NOT NULL,
  PRIMARY KEY (kind, subject)
) STRICT, WITHOUT ROWID;

CREATE TABLE audit (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at INTEGER NOT NULL,
  actor TEXT NOT NULL,
  action TEXT NOT NULL,
  detail TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_time ON audit (at);
