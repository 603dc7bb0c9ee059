"""`python -m twomode`."""

from twomode.cli import main

if __name__ == "__main__":
    main()
