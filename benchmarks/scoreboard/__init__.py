"""Times Hyperfold's public calls beside NumPy's. Run it with `./dev bench`."""
