"""`lessonlens evaluate`: five tasks at five levels, on lessons that have been coded."""
