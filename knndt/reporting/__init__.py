"""Figures, the HTML report, tables and verdicts."""
