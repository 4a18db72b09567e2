"""The public functions, by group. Import them from `hyperfold` itself."""
