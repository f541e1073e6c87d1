"""Finds the people, groups, dates, activities and topics that words refer to."""
