"""Prints scikit-learn's SVM decision values for the task in the first argument, as JSON."""

import json
import sys

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

task = json.loads(sys.argv[1])
kernel = task["kernel"]


def anova(left, right):
    distances = np.abs(left[:, None, :] - right[None, :, :]) ** (2 if kernel["squared"] else 1)
    return np.exp(-kernel["r"] * distances).sum(axis=2) ** kernel["d"]


settings = {
    "dot": {"kernel": "linear"},
    "polynomial": {"kernel": "poly", "degree": kernel.get("d"), "gamma": 1, "coef0": 1},
    "rbf": {"kernel": "rbf", "gamma": kernel.get("r")},
    "anova": {"kernel": anova},
}[kernel["type"]]
scaler = StandardScaler().fit(task["training"])
machine = SVC(C=1, tol=1e-7, **settings).fit(scaler.transform(task["training"]), task["labels"])
print(json.dumps(machine.decision_function(scaler.transform(task["probes"])).tolist()))
