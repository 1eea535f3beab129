FaUCI
-----

These claims are from [Magnini2024]_, on :doc:`fairness under constraints injection <fauci>`
(FaUCI). The last two are its future work. All use Adult with standardised features, two 70/30
splits, and hard decisions on the test rows. The talk's own figures measure probabilities, so ours
are not comparable with them. WDP is the weighted demographic parity: the groups' mean distance
from the overall selection rate.

.. list-table::
   :header-rows: 1
   :widths: 8 30 42 20

   * - Topic
     - The slides say
     - We measure
     - It holds
   * - :ref:`Adult <claims_fauci_adult>`
     - One penalty serves binary, categorical and continuous attributes.
     - At a weight of 1, WDP falls from 0.096 to 0.009 by sex, from 0.103 to 0.053 by race and from
       0.112 to 0.033 by age, for 0.7 to 3.6 points of accuracy. An untuned adversarial network is
       no fairer at like accuracy.
     - **Yes**, least for small groups.
   * - :ref:`Intersections <claims_fauci_intersections>`
     - A sum of penalties, one for each attribute, can protect subgroups. It is yet to be studied.
     - The worst subgroup's distance from the overall rate falls from 0.19 to 0.11, both with
       separate penalties and with one on the joint groups.
     - **Partly.** Neither evens out all subgroups, and the joint penalty is no fairer.
   * - :ref:`Tuning <claims_fauci_tuning>`
     - Automatic tuning could find the best settings. It is yet to be studied.
     - Optuna's 24 trials reach a hypervolume of 0.511 on test rows, against 0.497 for eight values
       of the weight alone.
     - **It runs, with no clear gain** at this size.

.. _claims_fauci_adult:

Adult by sex, race and age
~~~~~~~~~~~~~~~~~~~~~~~~~~

``make bench BENCH=fauci_claims PARTS=adult`` fits on 10,000 training rows. The rival is fairlearn's
``AdversarialFairnessClassifier`` with the same layers, an adversary of 10 units, 15 epochs, batches
of 500 and its default step size. Its weight is ``alpha``. Neither is tuned. Cells are WDP at an
accuracy.

.. csv-table::
   :header: Method, Weight, Sex, Race, Age

   No penalty, 0, 0.096 at 0.854, 0.103 at 0.854, 0.112 at 0.854
   FaUCI, 0.3, 0.039 at 0.843, 0.059 at 0.848, 0.080 at 0.847
   FaUCI, 1, 0.009 at 0.833, 0.053 at 0.847, 0.033 at 0.818
   Adversarial, 0.3, 0.065 at 0.845, 0.705 at 0.341, 0.081 at 0.843
   Adversarial, 1, 0.033 at 0.836, 0.693 at 0.341, 0.097 at 0.762
   Adversarial, 3, 0.054 at 0.839, 0.691 at 0.340, 0 at 0.759

.. image:: images/claims_fauci_adult.png
   :alt: Accuracy against weighted demographic parity for both methods, by sex, race and age

By age, the rival predicts one class at a weight of 3. By race it fails with these settings: it
selects nearly all White rows and few others, even at a weight of 0. That column is no evidence
against adversarial training as such. Fitted on the whole training split, FaUCI does better by race
(see :doc:`benchmarks/fauci`).

.. _claims_fauci_intersections:

Intersections
~~~~~~~~~~~~~

``make bench BENCH=fauci_claims PARTS=intersections`` fits on all training rows, with each penalty a
WDP of weight 1. Sex and race make ten subgroups. A large one has at least 1% of the rows; the four
others have about 30 to 60 test rows each, so chance alone moves their rates by about 0.06.

.. csv-table::
   :header: Penalty, Accuracy, Worst subgroup, Worst large subgroup, Range of the large ones

   None, 0.855, 0.193, 0.174, 0.264
   Sex and race apart, 0.827, 0.110, 0.054, 0.073
   The joint groups, 0.834, 0.111, 0.064, 0.083

.. image:: images/claims_fauci_intersections.png
   :alt: Each subgroup's selection rate minus the overall one, with its number of test rows

The separate penalties have twice the total weight, and give up more accuracy for slightly smaller
gaps. Black women stay 0.05 to 0.06 below the overall rate under both. Separate penalties can't see
a bias that lies only in a combination of attributes, so measure the subgroups in either case.

.. _claims_fauci_tuning:

Tuning with Optuna
~~~~~~~~~~~~~~~~~~

``make bench BENCH=fauci_claims PARTS=tuning`` gives Optuna's tree-structured Parzen sampler two
objectives: the accuracy scorer, and ``make_fairness_scorer`` on the difference in selection rates
by sex. It tunes the units of one hidden layer, ``fairness_weight``, ``alpha`` and ``temperature``.
A trial fits 6,000 rows for at most 40 epochs, and is scored on validation rows from the training
split. The alternative tries eight weights, with 32 units and ``alpha=5``.

The hypervolume is the share of a box (accuracy from 0.80 to 0.87, gap up to 0.2) that some model
beats on both counts. On test rows, it counts only the models that were best on the validation rows.

.. csv-table::
   :header: Search, 8 trials, 16 trials, 24 trials, Test rows

   Optuna, 0.508, 0.536, 0.545, 0.511
   The weight alone, 0.502, , , 0.497

.. image:: images/claims_fauci_tuning.png
   :alt: The hypervolume by trial on each split, and the chosen models on test rows

Most of Optuna's lead on the validation rows is lost on the test rows, where it wins on one split
and loses on the other. If you know the gap that you can accept, ``limits`` finds the weight in one
fit.
