"""The query language: grammar, checker, operators and readings."""
