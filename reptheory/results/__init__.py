"""The public calls and the results that they return. A result renders itself with the help of `reports`."""
