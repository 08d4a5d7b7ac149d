"""Meshes whose nodes stay where they are given."""
