"""The study folders, which are the source of truth, and exported models."""
