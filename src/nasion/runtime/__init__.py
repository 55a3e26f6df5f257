"""What every layer runs on: compiled kernels, the pool of workers, and archives of arrays."""
