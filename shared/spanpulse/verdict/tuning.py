"""Every tuned constant of the verdict, with its unit and its reason. ``benchmarks/alarms.py`` measures them.

The priors of the noise model are in ``spanpulse.bundle.priors``, and each bundle stores what they gave.
"""

from spanpulse.times import DAY_S, HOUR_S

# The tests
TAILS = 1.35
"""Thresholds are this many times the Gaussian quantile of the budget, since real noise has heavier tails."""
SHORTEST_INTERVAL_S = 6 * HOUR_S
"""Hypotheses younger than this overlap so much that together they count as one test."""
LONGEST_INTERVAL_S = 60 * DAY_S
"""Older ones get no lower threshold, since a baseline says little of wander that is slower than this."""
RETURN_Z = 4.0
"""The threshold for a change to go back. There is only one place and one direction to look in."""
SUPPORT_Z = 3.0
"""Once a change is certain, this much evidence is enough to say that a second view sees it too."""
WEAK_SUPPORT_Z = 2.0
"""The least that the environment view must show of a slow or small change that the other view has found."""
TREND_Z = 3.0
"""The threshold for a trend, which amounts to about one test a year."""
CYCLE_ROWS = (4, 24)
"""Hypotheses are renewed after a day's rows, but after no fewer and no more rows than these."""
LONGEST_STEP_S = 30 * DAY_S
LONGEST_RAMP_S = 256 * DAY_S
"""How long evidence for a step and for a ramp is collected. What is slower is the slope's."""

# Learning the noise
INDEPENDENT_S = 600.0
"""Rows closer than this share the model's error, so together they are no more evidence than one row."""
WHITE_CYCLES = 4
WANDER_CYCLES = 20
SLOW_CYCLES = 90
"""The memories, in days or cycles if those are longer, of the factors on white noise and on the wanders."""
LARGEST_SQUARED_Z = 16.0
"""No squared z counts for more than this in those factors, so that a real change does not widen them."""
WHITE_SHARE = 0.3
"""The share of the model's error that differs from row to row, when inputs are missing or there is ice."""

# What pages
FEW_DAYS_S = 3 * DAY_S
"""A least change within this time is an incident."""
STEP_PATIENCE = 2
"""A step counts in full if it is certain within this many times as long."""
DRIFT_CHANGES = 5
"""A slower drift is one when it has added up to this many least changes."""
LEAST_DRIFT = 0.8
"""In least changes. A frequency that has drifted less shows no rate that could be held against ageing."""
RAIN = 0.02
RAIN_S = 4 * DAY_S
"""Rain moves a healthy bridge's frequencies by up to this share, either way, for up to this long."""
SUDDEN_FALL_Z = 5.0
"""A sudden fall that the environment view shows this clearly is not taken for rain."""
SUN_SPREADS = 5.0
SUN_S = 12 * HOUR_S
"""Sun and showers move other channels by up to this many of their residual's spreads, for up to this long."""
CLEAR_STEP = 1.75
"""In least changes. A sudden step of this size is not taken for sun."""
TRANSIENT_MARGIN = 1.5
"""A change under this many times the largest that has passed by itself must outlast the weather too."""
GONE = 0.75
"""A change has gone when it is under this share of a least change, and under half of its peak."""
RETURN_S = 60 * DAY_S
"""A frequency's level is stiff, but in an incident it may walk by up to two least changes in this time."""
CLEAR_S = DAY_S
"""An incident closes when nothing of its cause has shown for this long."""
NOTICE_S = 30 * DAY_S
"""A notice of a change closes this long after it last moved. The trend's total still holds it."""

# What is stated
POWER_Z = 1.645
"""A stated step lies this many standard deviations beyond the threshold, so 19 in 20 are caught."""
POWER_MARGIN = 1.1
"""For the evidence that is lost while the filter down-weights the first rows of a step. It grows by the
share of the stated time's rows that are down-weighted, as far as the filter follows them meanwhile."""
PENDING_REPEATS = 2
"""A row is not ``normal`` once outliers of a least change have recurred this often, in all targets."""
INSENSITIVE_CHANGES = 8
INSENSITIVE_FACTOR = 3
"""A row judges a target unless the detectable step is over this many least changes, and times the usual."""

# Frost
ICY_C = 3.0
ICE_LASTS_S = 3 * DAY_S
"""There may be ice until this long after a thermometer read below this. It can read above the deck."""
ICY_RISE = 0.005
"""Without a thermometer, a rise of this share that the modes have in common is taken for ice."""
ICY_ABSENCE = 0.25
"""Frost can hide a mode, so an icy row that lacks one counts for this much."""
STIFFEST = 0.2
"""Ice raises a frequency by no more than this share; Z24's rose by 13 %."""
ICE_ERROR = 0.4
COHERENCE_ICE_ERROR = 0.1
"""The share of ice's effect that each view may get wrong."""

# Instruments
ROWS_TO_RAISE = 3
"""A fault, or a value beyond a fixed limit, must last this many rows."""
DROPOUT_S = DAY_S
"""A channel that is missing shows as ``instrument`` sooner, but pages only after this long."""
TOGETHER_S = 6 * HOUR_S
"""Faults of one kind that begin within this time share an incident."""
ABSURD_JUMP_C = 12.0
"""No weather does this in an hour, as a switch to °F does."""
JUMP_TEST_S = (12 * HOUR_S, 4 * DAY_S)
"""A smaller jump is blamed between these times after it. A shower's cooling has passed by the first."""
JUMP_MATCH = (0.5, 1.5)
"""The offset that the structure shows, as a share of the jump, which holds one step's weather too."""
