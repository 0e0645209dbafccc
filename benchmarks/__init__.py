"""The emulator's speed and memory, beside aimock's. docs/performance.md has the method."""
