"""Classifiers that people can read, and association rules, on large tables."""
