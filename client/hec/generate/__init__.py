"""Seeded synthetic data, made a chunk at a time so that a file may be larger than memory."""
