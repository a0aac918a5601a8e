"""Conversion of a call's arguments to a problem. Text goes to `parsing`, and other libraries' objects to `interop`."""
