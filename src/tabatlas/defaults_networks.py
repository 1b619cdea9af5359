"""Tuned constants of the networks, the additive model's solver and the in-context model."""

# Input embeddings

EMBEDDING_LEVEL_INITIAL_SCALE = 0.02
"""Standard deviation of new level vectors: larger ones separate levels sooner but leave rare levels noisy."""

EMBEDDING_NUMBER_INITIAL_SCALE = 0.05
"""Bound on the first slopes of a number's curve: larger ones learn bends sooner but start further from linear."""

EMBEDDING_GRADIENT_AVERAGE_RATE = 0.02
"""Weight of the latest batch in the level gradients' running mean square: more adapts sooner but is noisier."""

EMBEDDING_GRADIENT_CLIP = 8.0
"""Limit on a level's normalised gradient: lower resists outlying rows but slows the learning of large effects."""

EMBEDDING_MAX_DECAY_PER_STEP = 0.5
"""Largest share of a level vector that weight decay removes in a step: higher shrinks more but can overshoot."""

# TabM

TABM_HEAD_INITIAL_SCALE = 0.3
"""Size of new heads, relative to a usual linear layer: smaller starts nearer the mean but learns more slowly."""

# Transformers

FT_TRANSFORMER_CLS_INITIAL_SCALE = 0.3
"""Size of the first map from numbers to the CLS token: larger finds linear effects sooner but drowns attention."""

TAB_TRANSFORMER_TOKEN_SCALE = 0.25
"""Factor on the level tokens that the MLP reads: larger trusts categories more but overfits them sooner."""

# TabNet

TABNET_ATTENTION_INITIAL_SCALE = 0.1
"""Size of the first weights that choose columns: larger makes masks sparse sooner but drops columns by chance."""

TABNET_PRETRAINING_MASK_SHARE = 0.3
"""Share of the cells that pretraining hides: more gives more to reconstruct, but less to reconstruct it from."""

# TabR

TABR_NEIGHBOUR_DROPOUT_PERIOD = 3
"""Training a classifier drops one neighbour in this many: a smaller number overfits less but learns more slowly."""

# Additive model

ADDITIVE_SWEEPS = 8
"""Passes of backfitting over all the effects: more come closer to the solution, and each costs the same time."""

ADDITIVE_PENALTY_SWEEPS = 6
"""The first sweeps, which also learn the penalties: more tune them better but leave fewer for effects to settle."""

ADDITIVE_HESSIAN_SWEEPS = (0, 1, 2, 4)
"""Sweeps in which a classifier recomputes its Hessian: more give better steps, but this is the main cost."""

ADDITIVE_INITIAL_CURVE_PENALTY = 10.0
"""First ridge penalty on the curves of numbers: higher starts smoother but needs more sweeps to fit sharp bends."""

ADDITIVE_INITIAL_LEVEL_PENALTY_REGRESSION = 5.0
"""First ridge penalty on level effects in regression: higher protects rare levels but fits large effects later."""

ADDITIVE_INITIAL_LEVEL_PENALTY_CLASSIFICATION = 1.0
"""The same trade in classification, where a row carries less information."""

ADDITIVE_HYPERPRIOR_EFFECTS = 0.5
"""Imaginary effects added to each curve's evidence: more keep a weak curve alive but let in more noise."""

ADDITIVE_HYPERPRIOR_PENALTY = 30.0
"""The penalty that a curve tends to when the rows say nothing: higher ignores noise but also faint signals."""

ADDITIVE_MAX_LOGIT_STEP = 2.0
"""Largest change of a level's log-odds in one sweep: lower is steadier but slow to fit levels of one class."""

ADDITIVE_MIN_RESIDUAL_SHARE = 0.2
"""Floor on residual degrees of freedom, as a share of the rows: lower is more exact but unsteady with many levels."""

# In-context model

IN_CONTEXT_FREE_MEMORY_DIVISOR = 3
"""The model takes at most one part in this many of the free memory: fewer parts allow longer contexts, less safely."""

IN_CONTEXT_TRIAL_ROWS = 48
"""Context rows, and queries, in the trial of bfloat16: more make the check surer and every fit slower."""

IN_CONTEXT_BFLOAT16_MIN_ROWS = 192
"""Smaller tables stay in float32: a lower limit speeds more tables up, until the trial costs more than it saves."""

IN_CONTEXT_BFLOAT16_MAX_TOLERANCE = 0.1
"""Worst error allowed to bfloat16, in probability or target standard deviations: higher trades exactness for speed."""
