"""Trials of the studies' generated sentences and intervals, on cohorts whose truth is known."""
