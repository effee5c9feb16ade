"""Times tufa against other engines: `python -m bench`, or `make bench`."""
