"""What every layer needs: errors, ids, time, JSON and the table of models."""
