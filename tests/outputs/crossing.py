"""Deal a function's options out over a few cases, as all combinations are too many."""

import random
import re
from copy import deepcopy
from functools import partial

# Patterns of options that are refused together. Such a case would record only the
# error, and waste the turn of its other options.
CLASHES = [
    ("data=(three|many)", "loss=(f1|matrix|frame)|quota|window|=score|overall"),
    ("data=labels", "pos_label|loss=frame|=score|class_weight={"),
    ("data=(array|sparse|polars|text)", "given|perturbation=function|=score|columns="),
    ("data=(text|polars)", "estimator=(list|fair)|model=(list|pruner|vote)"),
    ("data=sparse", "estimator=(pipeline|list|voting)|model="),
    ("outside", "risk|hidden|several|voting=refined|columns=|perturbation"),
    ("voting=refined", "estimator=(linear|boost|rus|voting|list)"),
    ("grouped", "cv=(splitter|list|time)"),
    ("confidence", "cv=list"),
    ("frozen", "validation_fraction|cv="),
    ("perturbation=function", "limits=(risk|hidden)"),
    ("weighted=", "estimator=balanced|neighbours"),
    ("labelled", "metrics=|scores=|precision|limits=reference"),
    ("columns=.*age", "data=tied|reference|metrics=|max_alternatives=None"),
    ("reference=1", "columns="),
    ("margin_aware", "confidence"),
    ("estimator=deep", "limits=(hidden|several)"),
    ("group_weights={", "by=|continuous"),
    ("fairness_weight={", "columns="),
    ("routed", "risk|bound|several|hidden"),
]


def clash(one, other):
    pairs = (one, other), (other, one)
    return any(
        re.search(a, x) and re.search(b, y) for a, b in CLASHES for x, y in pairs
    )


def crossed(title, function, base=None, axes=None, *, mixes=0):
    """Yield named calls of `function`: with `base` alone, and with each option.

    `axes` maps an argument to its options: a list of values, or a dict of labelled
    ones. They share about `mixes` cases; with none, each gets a case of its own.
    """
    rng, dealt = random.Random(title), [{} for _ in range(mixes)]
    for axis, values in (axes or {}).items():
        if not isinstance(values, dict):
            values = {str(value): value for value in values}
        # This leaves some cases with the argument's default.
        turns = max(1, mixes // (len(values) + 4))
        for label in list(values) * turns:
            name = f"{axis}={label}"
            free = [
                mix
                for mix in dealt[:mixes]
                if axis not in mix and not any(clash(name, n) for n, _ in mix.values())
            ]
            if not free:
                dealt.append({})
            rng.choice(free or dealt[-1:])[axis] = name, values[label]

    def case(mix):
        params = (base or {}) | {axis: value for axis, (_, value) in mix.items()}
        # A RandomState that cases shared would tie their results to their order.
        if "random_state" in params:
            params["random_state"] = deepcopy(params["random_state"])
        return function(**params)

    named = {",".join(name for name, _ in mix.values()): mix for mix in [{}, *dealt]}
    for name, mix in named.items():
        yield f"{title}/{name}", partial(case, mix)
