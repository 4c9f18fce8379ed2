"""Classify with a network, select features with one, and put KernelICA in front of one."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import BayesianNetworkClassifier, KernelICA, MarkovBlanketSelector

X, y = load_breast_cancer(return_X_y=True)
classifier = BayesianNetworkClassifier(random_state=0)
for pipeline in (
    make_pipeline(classifier),
    make_pipeline(MarkovBlanketSelector(random_state=0), GaussianNB()),
    make_pipeline(KernelICA(10, random_state=0), classifier),
):
    steps = " + ".join(type(step).__name__ for step in pipeline)
    print(f"{cross_val_score(pipeline, X, y).mean():.3f}  {steps}")
