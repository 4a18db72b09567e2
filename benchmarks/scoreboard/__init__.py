"""Times Hyperfold's public calls beside the fastest peer's. Run it with `./dev bench`."""
