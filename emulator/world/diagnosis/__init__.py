"""What a world keeps in order to explain itself: findings, the journal, and who waits for what."""
