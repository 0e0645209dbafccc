"""The page that shows every thread live, and what feeds it."""
