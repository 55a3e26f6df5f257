"""Statistical learning, from arrays to arrays."""
