"""The benchmarks. Each figure is a ratio or a size, measured in one run."""
