"""
Combine networks and kernel features
====================================

A network can classify, select the features of another classifier, or follow KernelICA. The bars
show the error of each pipeline over five folds.
"""

from matplotlib import pyplot
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skbn import BayesianNetworkClassifier, KernelICA, MarkovBlanketSelector

X, y = load_breast_cancer(return_X_y=True)
classifier = BayesianNetworkClassifier(random_state=0)
_, ax = pyplot.subplots(figsize=(8, 2.2), layout="constrained")
for pipeline in (
    make_pipeline(classifier),
    make_pipeline(MarkovBlanketSelector(random_state=0), GaussianNB()),
    make_pipeline(KernelICA(10, random_state=0), classifier),
):
    steps = " + ".join(type(step).__name__ for step in pipeline)
    accuracy = cross_val_score(pipeline, X, y).mean()
    print(f"{accuracy:.3f}  {steps}")
    ax.barh(steps, 1 - accuracy, color="C0")
ax.set(xlabel="share of wrong answers")
pyplot.show()
