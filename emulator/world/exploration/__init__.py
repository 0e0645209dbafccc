"""One world under a deep plan: the policies that answer its choices, and the verdict on the run."""
