"""Holds the steps of a program, and releases them one at a time. It knows no SQL, payment or sandbox."""
