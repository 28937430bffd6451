"""Runs inside every Python process of the shop. It names steps and makes time virtual.

It uses only the standard library, and it never holds a step or reports a fact: the engine does both, from outside.
"""
