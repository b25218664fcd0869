"""`python -m truenear` runs the command line."""

from truenear.cli import main

if __name__ == "__main__":
    main()
