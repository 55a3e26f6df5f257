"""Simulated people and the scanners that measure them."""
