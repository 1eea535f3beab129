"""
A hiring audit in the form of Local Law 144
===========================================

New York City's Local Law 144 asks for a yearly audit of an automated hiring tool, and
for a published summary. How do you get that summary from a table of applicants? This
example makes such a page for simulated ones.

The law uses three figures. A category's *selection rate* is the share of its applicants
who advance. Its *scoring rate* is the share who score above the median of all
applicants. Its *impact ratio* is either rate divided by that of the category with the
highest.

**It is not legal advice.** Running it does not amount to compliance, which needs an
independent auditor. Check the items against the city's current rules, which are
sections 5-300 to 5-304 of title 6 of the Rules of the City of New York.

The table says where each item is on the page, and which argument of
:func:`~sklearn_fairens.inspection.audit` it comes from.

.. list-table::
   :header-rows: 1

   * - The rules ask for
     - On the page
     - From
   * - The date of the audit, and the date on which the tool came into use
     - The head
     - ``about``
   * - The source of the data, with an explanation; for test data, why and how they were
       made
     - The head
     - ``about``
   * - The number of applicants, the selection rate and the impact ratio of each
       category: by sex, by race or ethnicity, and by both
     - "Selection rates and impact ratios", in each of three sections
     - ``y_pred``, ``sensitive_features``
   * - For a tool that gives scores: the median score
     - The first finding
     - ``y_score``
   * - For such a tool: each category's scoring rate and its impact ratio
     - "Scoring rates and impact ratios"
     - ``y_score``
   * - The number of people whose category is unknown
     - "People counted"
     - ``unknown``, and missing values
   * - For a category under 2% that is left out of the ratios: its number and its rate
     - Its row, marked "not compared", and "People left out"
     - ``min_share``
   * - The auditor's reason for leaving it out
     - The head
     - ``about``
"""

# %%
# The simulated tool gives Black applicants 3 points less on average, and advances
# everyone who scores above 63. Some applicants do not give their sex or race.

import warnings
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd

from sklearn_fairens.criteria import Ratio
from sklearn_fairens.exceptions import SensitiveAttributeWarning, SmallGroupWarning
from sklearn_fairens.inspection import GroupRatesDisplay, audit

shares = {
    "Hispanic or Latino": 0.22,
    "White": 0.33,
    "Black or African American": 0.2,
    "Native Hawaiian or Pacific Islander": 0.006,
    "Asian": 0.14,
    "Native American or Alaska Native": 0.009,
    "Two or More Races": 0.045,
    "Declined": 0.05,
}
rng, n_rows = np.random.default_rng(0), 12_000
table = pd.DataFrame(
    {
        "sex": rng.choice(["Female", "Male", None], n_rows, p=[0.47, 0.5, 0.03]),
        "race": rng.choice(list(shares), n_rows, p=list(shares.values())),
    }
)
is_black = table.race == "Black or African American"
table["score"] = rng.normal(60, 10, n_rows) - 3 * is_black
table["decision"] = np.where(table.score > 63, "advance", "reject")

# %%
# ``unknown`` says that "Declined" is not a race, and ``min_share`` keeps the categories
# under 2% out of the ratios. The audit warns of the people whom it does not compare. We
# silence those warnings here, since the page counts these people.

with warnings.catch_warnings():
    warnings.simplefilter("ignore", SensitiveAttributeWarning)
    warnings.simplefilter("ignore", SmallGroupWarning)
    result = audit(
        None,
        "decision",
        y_score="score",
        data=table,
        sensitive_features=["sex", "race"],
        pos_label="advance",
        unknown="Declined",
        min_share=0.02,
        limits=Ratio("selection_rate", by="race", min_share=0.02) >= 0.8,
    )

# %%
# Each dot is a category's selection rate, with its 95% interval. As we named no
# ``reference``, the audit compares with the most selected of the categories that are
# large enough, which gives the law's impact ratio. The dashed line is at four fifths of
# that category's rate, and only Black applicants fall to the left of it.
#
# That line is a rule of thumb, and the law sets no threshold. Nor does it ask for two
# other things on the page: the significance tests, and the *shortfall*, which is how
# many more people would have advanced at the reference's rate.

display = GroupRatesDisplay.from_audit(result, "race")

# %%
# ``about`` fills in the head of the page. An empty value leaves a line to sign on.

about = {
    "Date of the audit": "2026-03-01",
    "Tool": "A simulated screen of applications",
    "In use since": "2025-01-15",
    "Data source": "12,000 simulated applicants. There are no historical data.",
    "Categories left out": "Those under 2%, whose rates are too uncertain.",
    "Auditor": "",
}
result.to_html(Path(mkdtemp()) / "audit.html", title="Bias audit", about=about)

# %%
# This is the page below its head:

result  # noqa: B018
