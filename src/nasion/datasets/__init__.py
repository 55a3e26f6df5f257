"""Datasets: manifests, folders of subjects and the known databases."""
