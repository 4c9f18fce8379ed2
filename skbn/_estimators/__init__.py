"""The structure learners, the classifier and the selector."""
