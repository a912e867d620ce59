"""A bridge from PyTorch programs to tritonc. See docs/capture.md."""
