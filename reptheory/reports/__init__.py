"""Conversion of problems and their moments to document blocks, and to JSON and CSV fields."""
