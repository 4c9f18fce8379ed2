"""
Ask a network about a survey
============================

A network is learned from 944 answers to the 1996 American National Election Study. The first
picture shows what it expects of a conservative of 63, and the second how income depends on its
parents.
"""

from matplotlib import pyplot
from statsmodels.datasets import anes96

from skbn import EKGABNStructureEstimator
from skbn.plot import DependenceDisplay, NetworkDisplay

survey = anes96.load_pandas().data[["age", "educ", "income", "TVnews", "selfLR", "PID", "vote"]]
survey = survey.rename(columns={"selfLR": "left_right", "PID": "party"})
survey["party"] = survey["party"].map(dict(enumerate(3 * ["Dem"] + ["neither"] + 3 * ["Rep"])))
survey["vote"] = survey["vote"].map({0: "Clinton", 1: "Dole"})

learner = EKGABNStructureEstimator(random_state=0).fit(survey)
network = learner.network_
print(network.summary())

NetworkDisplay.from_estimator(learner, evidence={"age": 63, "left_right": 6})
DependenceDisplay.from_estimator(learner, "income")
pyplot.show()
