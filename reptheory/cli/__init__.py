"""The `reptheory` command. These modules import nothing heavy until a command runs."""
