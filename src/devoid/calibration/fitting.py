"""A table of named features and its labels to a `Network`, through scikit-learn."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from devoid.scoring import Network
from devoid.scoring.weights import Features
from devoid.system import require

_HIDDEN_UNITS = 16  # of each of the ensemble's members
_MEMBERS = 3
_ENOUGH_FOR_HIDDEN_UNITS = 1000  # examples of the rarer label


def stacked(tables: Sequence[Features]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([np.ravel(table[name]) for table in tables]) for name in tables[0]}


def fit_linear(features: Features, labels: np.ndarray, prior: float | None = None) -> Network:
    """Logistic regression. `prior` is the share of true labels that the result is to expect."""
    inputs, mean, spread = _standardised(features)
    weights = prior and {True: prior / labels.mean(), False: (1 - prior) / (1 - labels.mean())}
    model = require("sklearn.linear_model", "eval").LogisticRegression(class_weight=weights, max_iter=500)
    slopes = model.fit(inputs, labels).coef_[0] / spread
    return Network(
        _short(model.intercept_[0] - slopes @ mean), dict(zip(features, _short(slopes), strict=True))
    )


def fit_network(features: Features, labels: np.ndarray) -> Network:
    """The mean logit of a logistic regression and, given enough labels, of a few small networks."""
    linear = fit_linear(features, labels)
    if min(labels.sum(), (~labels).sum()) < _ENOUGH_FOR_HIDDEN_UNITS:
        return linear
    inputs, mean, spread = _standardised(features)
    kind = require("sklearn.neural_network", "eval").MLPClassifier
    settings = {"alpha": 0.3, "batch_size": 512, "learning_rate_init": 0.004, "max_iter": 30}
    with warnings.catch_warnings(action="ignore"):  # it stops early on purpose
        members = [
            kind(_HIDDEN_UNITS, random_state=n, **settings).fit(inputs, labels) for n in range(_MEMBERS)
        ]
    share = 1 / (_MEMBERS + 1)
    hidden = np.hstack([member.coefs_[0] for member in members]) / spread[:, None]
    hidden_bias = np.concatenate([member.intercepts_[0] for member in members]) - mean @ hidden
    output = share * np.concatenate([member.coefs_[1][:, 0] for member in members])
    used = np.abs(output) > 1e-3
    return Network(
        _short(share * (linear.bias + sum(member.intercepts_[1][0] for member in members))),
        {name: _short(share * weight) for name, weight in linear.linear.items()},
        dict(zip(features, _short(hidden[:, used]), strict=True)),
        _short(hidden_bias[used]),
        _short(output[used]),
    )


def fit_direction(no: np.ndarray, yes: np.ndarray, ridge: float) -> np.ndarray:
    """Ridge logistic regression on embeddings, with both classes weighted alike. The bias is last."""
    kind = require("sklearn.linear_model", "eval").LogisticRegression
    model = kind(C=1 / ridge, class_weight="balanced", max_iter=1000)
    model.fit(np.vstack([no, yes]), np.repeat([False, True], [len(no), len(yes)]))
    return np.append(model.coef_[0], model.intercept_)


def _standardised(features: Features) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    inputs = np.stack(list(features.values()), 1, dtype=np.float64)
    mean, spread = inputs.mean(0), np.where(inputs.std(0) > 1e-6, inputs.std(0), 1)
    return ((inputs - mean) / spread).astype(np.float32), mean, spread


def _short(values: np.ndarray | float) -> Any:
    return np.round(np.asarray(values, float), 4).tolist()
