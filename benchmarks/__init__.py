"""Speed and memory, beside aimock's. docs/reference/performance.md has the method."""
