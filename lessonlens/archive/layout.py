"""The catalogue's tables."""

FORMAT_VERSION = 3
# Each version has only added tables, so this also brings an older archive up to date.
CREATE = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS lessons (
    id TEXT PRIMARY KEY, header TEXT NOT NULL, file TEXT NOT NULL, fingerprint TEXT NOT NULL, turns INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS sources (lesson TEXT PRIMARY KEY, source TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS corrections (lesson TEXT PRIMARY KEY, kept TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS opt_outs (class TEXT NOT NULL, name TEXT NOT NULL, PRIMARY KEY (class, name));
CREATE TABLE IF NOT EXISTS exchanges (
    lesson TEXT, class TEXT, question TEXT NOT NULL, program TEXT, understood REAL NOT NULL, deferral TEXT,
    id INTEGER PRIMARY KEY AUTOINCREMENT
);
CREATE TABLE IF NOT EXISTS pins (
    question TEXT NOT NULL, program TEXT NOT NULL UNIQUE, id INTEGER PRIMARY KEY AUTOINCREMENT
);
CREATE TABLE IF NOT EXISTS recordings (
    lesson TEXT NOT NULL, key TEXT NOT NULL, file TEXT NOT NULL, made REAL NOT NULL, PRIMARY KEY (lesson, key)
);
CREATE TABLE IF NOT EXISTS loose_files (file TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS arrivals (lesson TEXT PRIMARY KEY, made REAL NOT NULL);
CREATE INDEX IF NOT EXISTS arrivals_by_age ON arrivals (made);
INSERT OR IGNORE INTO arrivals SELECT id, strftime('%s') FROM lessons;
CREATE TABLE IF NOT EXISTS aggregates (lesson TEXT NOT NULL, class TEXT, date TEXT, figures TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS decisions (
    lesson TEXT NOT NULL, rule TEXT NOT NULL, person TEXT NOT NULL, confirmed INTEGER NOT NULL,
    fingerprint TEXT NOT NULL, PRIMARY KEY (lesson, rule, person)
);
CREATE TABLE IF NOT EXISTS ratings (exchange INTEGER PRIMARY KEY, outcome TEXT NOT NULL, useful INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS audit (
    action TEXT NOT NULL, lesson TEXT, question TEXT, program TEXT, model TEXT, decision TEXT, time REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS audit_by_age ON audit (time);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
