"""Layouts: which scans to make of some people, and under what names and in what format to store them."""
