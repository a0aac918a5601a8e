"""`python -m reptheory` is the `reptheory` command."""

from reptheory.cli.main import main

if __name__ == "__main__":
    main(prog_name="reptheory")
