"""Classroom constructs: rules in the query language, and forward chaining over them."""
