"""What a study has found: `answer.py` gathers it from the runs and their evals, and `page.py` shows it."""
