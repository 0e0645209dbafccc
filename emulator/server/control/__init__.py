"""The routes under /_emulator, with which a test steers and inspects its world."""
