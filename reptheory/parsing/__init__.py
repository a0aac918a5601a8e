"""Parsers that convert user input to the types of `reptheory.model`. Text is parsed and never evaluated."""
