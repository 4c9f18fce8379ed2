"""The structure learners: thin scikit-learn estimators over the searches."""
