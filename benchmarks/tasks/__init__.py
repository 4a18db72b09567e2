"""Benchmarks of hyperfold.tasks."""
