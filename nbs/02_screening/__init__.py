"""Lets the study notebook ship with the package."""
