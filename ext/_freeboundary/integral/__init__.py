"""The integral equations."""
