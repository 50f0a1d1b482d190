"""Benchmarks, calibration and plots."""
