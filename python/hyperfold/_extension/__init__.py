"""Registering operations in Python, running any operation by its id, and describing it."""
