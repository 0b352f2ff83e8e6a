"""The one loop that runs any method: seeds, budget, log, resume and progress."""
