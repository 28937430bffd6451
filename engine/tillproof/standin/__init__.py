"""The program that an exported test runs: it starts the shop, and stands in for its buyers and its provider.

`export.bundle` copies it, with all that it uses, into one file that needs only Python's own library.
"""
