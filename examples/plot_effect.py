"""
Estimate an effect
==================

In the RAND Health Insurance Experiment, people who paid more of the bill saw a doctor less often.
The estimate adjusts for their health at enrolment.
"""

import numpy as np
from matplotlib import pyplot
from statsmodels.datasets import randhie

from skbn import EffectEstimator
from skbn.plot import EffectDisplay

raw = randhie.load_pandas().data.query("idp == 0")  # without the plan that has a deductible
raw = raw[raw["disea"].round(2) != 13.73]  # nobody with this score had to pay 95%
study = raw.assign(
    diseases=raw["disea"],
    limited=raw["physlm"] > 0.5,
    health=np.select([raw["hlthp"] > 0, raw["hlthf"] > 0], ["poor", "fair"], "good"),
    percent_paid=np.expm1(raw["lncoins"]).round(),
    visits=raw["mdvis"],
)[["diseases", "limited", "health", "percent_paid", "visits"]]

before = ["diseases", "limited", "health"]
model = EffectEstimator("percent_paid", "visits", adjust_for=before, values=(0, 95), random_state=0)
print(model.fit(study).effect_)
EffectDisplay.from_estimator(model)
pyplot.show()
