"""Following people through a stream of frames."""
