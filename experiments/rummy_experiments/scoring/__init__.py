"""The standard benchmark. docs/benchmark.md is the manual."""
