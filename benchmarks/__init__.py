"""Side-by-side timings. Run one with `python -m benchmarks.<topic>`."""
