"""Statements about operators, reduced to statements about scalars."""
