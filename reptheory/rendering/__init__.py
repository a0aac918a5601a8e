"""Rendering: exact values as text, a format-independent document model, and a writer for each output format."""
