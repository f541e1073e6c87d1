"""The catalogue's tables."""

import sqlite3

from lessonlens.archive.listing import add_to_index
from lessonlens.schema.lessons import LessonHeader

FORMAT_VERSION = 4
OF_A_LESSON = ("exchanges", "decisions", "arrivals", "origins")
"""The tables whose rows go when their lesson does."""
_CREATE = f"""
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
CREATE INDEX IF NOT EXISTS lessons_by_fingerprint ON lessons (fingerprint, id);
CREATE TABLE IF NOT EXISTS listing (
    lesson TEXT PRIMARY KEY, title TEXT, class TEXT, day TEXT NOT NULL, duration REAL, teachers TEXT NOT NULL,
    students INTEGER NOT NULL, turns INTEGER NOT NULL, file TEXT NOT NULL,
    folded_id TEXT NOT NULL, folded_title TEXT, searched TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS listing_by_day ON listing (day DESC, lesson, class);
CREATE INDEX IF NOT EXISTS listing_by_class ON listing (class);
CREATE INDEX IF NOT EXISTS listing_by_name ON listing (folded_id, folded_title);
CREATE TABLE IF NOT EXISTS name_words (
    word TEXT NOT NULL, name TEXT NOT NULL, lesson TEXT NOT NULL, PRIMARY KEY (lesson, word, name)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS name_words_by_word ON name_words (word, name);
CREATE TABLE IF NOT EXISTS predicates (
    name TEXT NOT NULL, lesson TEXT NOT NULL, PRIMARY KEY (lesson, name)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS origins (lesson TEXT PRIMARY KEY, origin TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS origins_by_place ON origins (origin);
CREATE TABLE IF NOT EXISTS unsettled (lesson TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS steps (
    learner TEXT NOT NULL, item TEXT NOT NULL, condition TEXT NOT NULL, state TEXT NOT NULL, probability REAL NOT NULL,
    gate TEXT NOT NULL, action TEXT, rule TEXT, shown TEXT NOT NULL, why TEXT NOT NULL, did TEXT, seconds REAL,
    agreed INTEGER, time REAL NOT NULL, id INTEGER PRIMARY KEY AUTOINCREMENT
);
CREATE INDEX IF NOT EXISTS steps_by_learner ON steps (learner, id);
CREATE INDEX IF NOT EXISTS steps_by_age ON steps (time);
CREATE TABLE IF NOT EXISTS scores (learner TEXT PRIMARY KEY, pre REAL, post REAL, time REAL NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
"""


def hand_over(database: sqlite3.Connection, old: str, new: str) -> None:
    """Gives what is kept about one lesson to another."""
    for table in (*OF_A_LESSON, "audit"):
        database.execute(f"UPDATE OR REPLACE {table} SET lesson = ? WHERE lesson = ?", [new, old])


def bring_up_to_date(database: sqlite3.Connection) -> None:
    """Each version has only added tables, so this serves a new archive and an older one."""
    database.executescript(_CREATE)
    unlisted = "SELECT header, turns, file FROM lessons WHERE id NOT IN (SELECT lesson FROM listing)"
    for header, turns, file in database.execute(unlisted).fetchall():
        add_to_index(database, LessonHeader.model_validate_json(header), turns, file)
    database.execute("COMMIT")
