"""Every tuned constant, each with a line on what it trades.

Changing one changes new fits. What a saved model's predictions depend on is not here: it stays beside the code that
reads the model. So do the sizes of pieces, which change only speed and memory. Users change settings through the
estimators' options, not through this module.
"""

# Reading files

READ_SAMPLE_ROWS = 200
"""Rows that decide a file's separator and header. Higher copes with longer titles; lower opens files sooner."""
READ_MIN_REGULAR_SHARE = 0.5
"""Share of rows that a separator must split alike. Higher rejects ragged files; lower accepts a wrong separator."""
READ_HEADER_CANDIDATES = 6
"""Full-width rows that may be the header. Higher skips longer titles; lower never takes data for a title."""
READ_DECIMAL_SAMPLE_ROWS = 1000
"""Rows searched for a file's decimal mark. Higher finds a rare mark; lower opens files sooner."""

# Recognising numbers and dates in text

SCHEMA_FORMAT_SAMPLE_CELLS = 300
"""Cells tried before a whole column is parsed. Higher seldom rules a type out by chance; lower is faster."""
SCHEMA_MAX_UNPARSED_SHARE = 0.05
"""Share of a number or date column that may fail to parse. Higher forgives typos; lower blanks fewer real labels."""
SCHEMA_MAX_NUMBERED_LEVELS = 20
"""Up to this many values, "5+" among numbers is a level. Higher keeps more such labels; lower keeps more order."""
SCHEMA_PERCENT_SIZE_RATIO = 10
"""Change of size allowed when percent signs come or go. Higher allows more drift; lower catches more mistakes."""
SCHEMA_MIN_CASED_LETTERS = 6
"""Labels needed for "a" and "A" to be two levels. Higher merges more typos; lower keeps more real codes apart."""

# Telling ids from quantities

SCHEMA_MIN_ROWS_FOR_ROW_ID = 20
"""Rows needed before all-different values mean an id or text. Higher avoids chance; lower serves tiny tables."""
SCHEMA_MIN_ROWS_PER_REPEATED_VALUE = 2
"""Rows per value below which integers are plain numbers. Higher is faster; lower finds ids that seldom repeat."""
SCHEMA_ORDER_SIGNIFICANCE = 3.5
"""Standard deviations that a trend or a jump must reach. Higher gives fewer false alarms; lower sees weak effects."""
SCHEMA_ORDER_TARGET_CLIP = 0.005
"""Share of a numeric target clipped at each end for that test. Higher resists outliers; lower keeps the tails."""
SCHEMA_ORDER_MAX_CLASSES = 5
"""Classes used for that test, commonest first. Higher sees effects on rare classes; lower is faster."""
SCHEMA_NAMED_ID_MAX_ROUGHNESS = 0.5
"""Roughness below which a column named like an id keeps its order. Higher trusts trends; lower trusts the name."""
SCHEMA_ID_ROUGHNESS_RANGE = (0.5, 0.8)
"""Bounds on the roughness that makes an id. Higher keeps the order of more columns; lower finds more ids."""
SCHEMA_ID_ROUGHNESS_STANDARD_ERRORS = 3
"""How far below 1 an id's roughness may fall by chance. Higher finds more ids; lower keeps more order."""
SCHEMA_ID_MIN_VALUES = 20
"""Distinct values needed to drop a column's order. Higher spares short scales; lower finds smaller sets of ids."""
SCHEMA_ID_MIN_ROWS_PER_VALUE = 3
"""Rows per value needed to drop a column's order. Higher wants more evidence; lower finds sparser ids."""
SCHEMA_ID_MAX_SHARE_AT_MINIMUM = 0.15
"""Share of rows that an id's least value may have. Higher allows one common id; lower spares amounts piled at 0."""
SCHEMA_ID_MIN_LONG_CODE = 10_000
"""Median above which integers with gaps may be codes. Higher spares more amounts; lower finds shorter codes."""
SCHEMA_ID_MIN_FIXED_WIDTH_CODE = 100
"""Least value of integers of one width that may be codes. Higher spares more amounts; lower finds shorter codes."""
SCHEMA_YEAR_RANGE = (1900, 2100)
"""Integers within this may be years and keep their order. Wider spares more years; narrower finds more ids."""
SCHEMA_BOTH_MIN_ROUGHNESS = 0.1
"""Roughness above which a quantity is a category too. Higher makes smaller models; lower fits more detail."""
SCHEMA_OWN_EFFECTS_MIN_ROWS_PER_VALUE = 4
"""Rows per value needed to learn an effect for each. Higher overfits less; lower fits more detail."""
SCHEMA_BOTH_MIN_ROWS_PER_VALUE = 10
"""Rows per value at which untested integers are a category too. Higher is faster; lower misses fewer ids."""

# Row counters

COUNTER_MIN_NEIGHBOURS = 19
"""Values one step apart that make a counter, if none tie. Higher spares more quantities; lower finds sparser ones."""
COUNTER_NEIGHBOURS_PER_TIE = 8
"""Further such values needed for each tie. Higher spares more quantities; lower allows more repeated rows."""
COUNTER_MIN_ROWS_WITH_UNEVEN_STEPS = 200
"""Rows that such a counter needs without a telling name. Higher spares growing series; lower serves short tables."""
COUNTER_REGULARITY_SIGNIFICANCE = 4.5
"""Standard deviations by which gaps must be more alike than chance. Higher spares more; lower serves short tables."""
COUNTER_MAX_UNEVENNESS = 1.7
"""Distance from an even spread, times the root of the rows. Higher finds more counters; lower spares more amounts."""
COUNTER_YEAR_RANGE = (1700, 2050)
"""Within this, a count is of years whatever its name. Wider spares more series; narrower finds more counters."""

# Amounts

AMOUNT_MAX_ROUGHNESS = 0.5
"""Roughness above which the target outweighs a hint of a quantity. Higher finds more amounts; lower keeps more ids."""
AMOUNT_ROUND_SIGNIFICANCE = 4
"""Standard deviations by which round values must beat chance. Higher keeps more ids; lower finds more amounts."""
AMOUNT_MIN_HEAPING = 2
"""How many times as popular as the others round values must be. Higher keeps more ids; lower finds more amounts."""
AMOUNT_MAX_TAIL_POPULARITY = 0.25
"""Rows for each of the top tenth of values, over the mean. Higher finds more amounts; lower keeps more ids."""
AMOUNT_LIST_MIN_ROUGHNESS = 0.3
"""Roughness at which a fixed list of amounts keeps its levels. Higher predicts more smoothly; lower fits detail."""
AMOUNT_LIST_MIN_VALUES = 50
"""Values that such a list needs. Higher leaves longer lists to the trees; lower fits more detail."""
AMOUNT_LIST_MIN_ROWS_PER_VALUE = 100
"""Rows per value that it needs. Higher meets fewer unknown levels; lower fits more detail."""

# Telling categories from text

SCHEMA_LABEL_SAMPLE = 500
"""Labels examined to describe a text column. Higher is steadier; lower is faster."""
SCHEMA_SENTENCE_MIN_DISTINCT_SHARE = 0.5
"""Share of different cells above which sentences are text. Higher keeps more categories; lower makes fewer levels."""
SCHEMA_SENTENCE_MIN_WORDS = 3
"""Mean words per label that make sentences. Higher keeps more categories; lower reads more columns as text."""
SCHEMA_TEXT_MIN_DISTINCT_SHARE = 0.9
"""Share of different cells above which any labels are text. Higher keeps more categories; lower makes fewer levels."""
SCHEMA_ROW_ID_MIN_DISTINCT_SHARE = 0.99
"""Share of different cells above which codes are row ids. Higher ignores fewer columns; lower allows duplicates."""
SCHEMA_CODE_MAX_WORDS = 1.5
"""Mean words per label below which labels may be codes. Higher ignores more columns; lower keeps more text."""
SCHEMA_CODE_MIN_DIGIT_SHARE = 0.9
"""Share of labels with a digit above which they are codes. Higher keeps more text; lower ignores more columns."""

# Personal details

PERSONAL_SAMPLE_ROWS = 5000
"""About how many filled rows are searched for personal details. Higher finds them in rarer cells; lower is faster."""
PERSONAL_MIN_SHARE = 0.4
"""Share of different cells that must have a detail's shape. Higher keeps more labels; lower hides untidy columns."""
PERSONAL_MIN_SHARE_WITH_NAME = 0.15
"""That share for a sure shape, where the column's name agrees. Higher keeps more labels; lower hides more people."""
PERSONAL_MIN_CELLS_WITHOUT_NAME = 5
"""Different cells needed where the column's name gives no hint. Higher keeps more labels; lower hides short lists."""
PERSONAL_MIN_UNCOMMON_NAMES = 15
"""Different full names that make a role's column people. Higher keeps more labels; lower hides short lists."""

# The target column

TARGET_MAX_NUMBERED_CLASSES = 10
"""Distinct whole numbers that are taken for classes. Higher finds more coded labels; lower spares more counts."""
TARGET_MIN_ROWS_PER_CLASS = 5
"""Rows per value needed for numbers to be classes. Higher spares small regressions; lower serves tiny tables."""
TARGET_MAX_RARE_LABELS = 20
"""Labels allowed when most cells differ. Higher accepts more small tables; lower catches more wrong targets."""
TARGET_MISSING_CODE_MIN_ROWS = 2
"""Rows of the target that must hold the code. Higher spares a heavy tail's maximum; lower finds rarer codes."""
TARGET_MISSING_CODE_MIN_COLUMNS = 2
"""Other columns that must hold the code too. Higher gives fewer false alarms; lower serves narrow tables."""
TARGET_MISSING_CODE_SEARCH_ROWS = 50_000
"""Rows of the other columns that are searched for the code. Higher finds a rare code; lower is faster."""
TARGET_MISSING_CODE_SEARCH_COLUMNS = 200
"""Other columns that are searched for the code. Higher finds it in wide tables; lower is faster."""

# Spoiled targets

TARGET_EXPLAINED_MIN_RATIO = 2
"""How far out in another column a row must be to explain its target. Higher caps more; lower spares more giants."""
TARGET_EXPLAINED_MIN_ROWS_PER_LEVEL = 5
"""Mean rows per level of a column that may explain a target. Higher trusts fewer columns; lower takes ids too."""
TARGET_EXPLAINED_MAX_LONE_LEVELS = 0.005
"""Share of rows alone in their level, up to which being alone explains a target. Higher spares more by chance."""
TARGET_CODE_MIN_OTHER_ROWS = 10
"""Rows that must remain beside a code. Higher leaves more tiny tables alone; lower serves them."""
TARGET_CODE_MIN_RATIO = 1.5
"""Distance of a code such as 9999 from the median, in that of the next value. Higher spares real extremes."""
TARGET_CODE_MAX_CHANCE = 0.02
"""Chance that the tail itself yields the rows of such a code. Higher finds more codes; lower spares more caps."""
TARGET_CODE_PLAIN_RATIO = 10
"""Distance at which a code is plain in any tail, and among prices. Higher spares the dearest; lower finds more."""
TARGET_CODE_PRICE_SHARE = 0.3
"""Share of distinct values that end in 9 in a list of prices. Higher finds more codes; lower spares more prices."""
TARGET_CODE_SPIKE_RATIO = 5
"""Rows of a code inside the tail, per row of the commonest value near it. Higher spares popular amounts."""
TARGET_CODE_SPIKE_MAX_SHARE_BEYOND = 0.1
"""Share of the rows that may lie beyond such a code. Higher finds codes nearer the middle; lower spares amounts."""
TARGET_CODE_MIN_ROWS_BESIDE_COUNTS = 10
"""Rows of -1 that show it to be a code beside 0, 1 and 2. Higher spares more true scales; lower finds rarer codes."""
TARGET_WILD_CAP_QUANTILE = 0.8
"""Where a wild value is put among the values on its side of the median. Higher keeps more of its pull."""
TARGET_TAIL_ROWS = 50
"""Farthest rows that show how heavy a tail is. Higher measures it more steadily; lower follows its very end."""
TARGET_TAIL_MAX_SHARE = 0.25
"""Share of a small table that counts as its tail. Higher spares more of its extremes; lower finds more slips."""
TARGET_TAIL_MIN_INDEX = 0.1
"""Least heaviness that a tail is credited with. Higher spares values beyond a sharp bound; lower finds nearer ones."""
TARGET_WILD_MAX_CHANCE = 0.005
"""Chance that the tail itself yields a wild value. Higher finds more slips; lower spares more heavy tails."""
TARGET_WILD_MIN_RATIO = 3
"""A wild value's distance from the median, in that of the next. Higher spares real extremes; lower finds more."""
TARGET_WILD_MAX_ROWS = 5
"""Wild values that a table may have. Higher caps more slips; lower spares a cluster of true extremes."""
TARGET_WILD_ROWS_PER_VALUE = 20
"""Rows needed for each wild value. Higher leaves more small tables alone; lower serves them."""
TARGET_MIN_DISTINCT_VALUES = 10
"""Distinct values needed to tell what is usual in a target. Higher spares price lists; lower serves short scales."""
TARGET_TOTAL_TOLERANCE = 0.001
"""Share by which a total may differ from its sum. Higher allows coarser rounding; lower is met less by chance."""
TARGET_TOTAL_LABELLED_TOLERANCE = 0.02
"""That share for a row that is labelled as a total. Higher allows coarser rounding; lower spares a brand's rows."""

# Dates

DATE_MIN_SPAN_DAYS = {"month": 365, "day of year": 365, "day": 730, "weekday": 14, "hour": 2}
"""History that a forecast needs to use each calendar part. Higher avoids false seasons; lower finds them sooner."""

# Character n-gram features

NGRAM_MIN_LEVELS = 30
"""Levels that a category needs to get n-gram features. Higher is faster; lower links the labels of more columns."""
NGRAM_MIN_LETTERS = 7
"""Mean letters per label that it needs. Higher skips codes, whose letters mean nothing; lower links short words."""
NGRAM_ROOT_ROWS_PER_FEATURE = 4
"""A column gets the root of the row count over this many features. Higher overfits less; lower keeps more detail."""
NGRAM_MIN_FEATURES = 4
"""The fewest features that a column gets. Higher keeps more detail in small tables; lower overfits less."""
NGRAM_MAX_TEXT_FEATURES = 32
"""The most features that a text column gets. Higher keeps more detail; lower is faster."""
NGRAM_MAX_CATEGORY_FEATURES = 16
"""The most features that a category column gets. Higher keeps more detail; lower is faster."""
NGRAM_MAX_FITTED_TEXTS = 20_000
"""About how many texts the features are fitted on. Higher covers rarer words; lower is faster."""
NGRAM_SVD_ITERATIONS = 3
"""Power iterations of the randomised SVD. Higher gives more exact components; lower is faster."""

# Combinations of category columns

COMBINATION_MAX_TARGET_COLUMNS = 8
"""Columns that the classes are squeezed into for target statistics. Higher keeps classes apart; lower is faster."""
COMBINATION_SCREENED_ROWS = 50_000
"""Rows on which combinations are screened. Higher finds rarer combinations; lower is faster."""
COMBINATION_MAX_COLUMNS = 16
"""Columns that may be combined, those with most levels first. Higher finds more interactions; lower is faster."""
COMBINATION_MAX_CANDIDATES = 150
"""Pairs, and then triples, that are screened. Higher finds more interactions; lower is faster."""
COMBINATION_MIN_GROWTH = 1.05
"""How many times its parts' levels a combination must have. Higher drops near copies; lower keeps slight splits."""
COMBINATION_MIN_RECURRING_SHARE = 0.3
"""Share of rows whose combination must occur again. Higher gives steadier statistics; lower keeps sparser ones."""

# Scaling numbers for networks and kernels

SCALING_SAMPLE_ROWS = 100_000
"""About how many rows the means and quantiles are measured on. Higher is more exact; lower is faster."""
SCALING_CLIPPED_SHARE = 0.01
"""Share clipped at each end before a mean and spread are measured. Higher resists outliers; lower keeps the tails."""
SCALING_MAX_TIE_SHARE = 1 / 32
"""The most rows that one value counts for among quantiles. Higher gives truer ranks; lower resolves other values."""
SCALING_POWER_SAMPLE_ROWS = 2000
"""Rows on which a Yeo-Johnson exponent is chosen. Higher is more exact; lower is faster."""
SCALING_POWER_SEARCH_STEPS = 12
"""Steps of the search for that exponent. Higher is more exact; lower is faster."""

# Validation

VALIDATION_FOLDS = 5
"""Folds of a table that is split at random or by group. More give each model more rows, at more time."""
VALIDATION_MAX_ROWS_FOR_FOLDS = 30_000
"""A longer table gets one held-out part. Higher gives steadier scores; lower is faster."""
VALIDATION_MAX_HELD_OUT_ROWS = 100_000
"""The most rows in that one part. Higher gives a steadier score; lower leaves more rows to learn from."""
VALIDATION_WINDOWS = 3
"""Windows of a table that is split by time. More score more origins, each less far ahead, at more time."""
VALIDATION_FIRST_WINDOW_START = 0.55
"""Share of the rows at which the first begins. Earlier scores more moments, on less history."""
VALIDATION_MIN_WINDOW_ROWS = 300
"""A window is made longer than the horizon to hold this many rows. More score steadily; fewer keep to the horizon."""
VALIDATION_MIN_WINDOW_SHARE = 0.1
"""Or to hold this share of a short table, with the same trade."""
VALIDATION_STEP_TOLERANCE = 0.1
"""How far gaps between time stamps may differ and be one step. Higher allows more jitter; lower finds event logs."""
VALIDATION_GROUP_FOLDS_BY_TIME = 3
"""Folds of the groups within each window. More give each model more groups, at more time."""
VALIDATION_TINY_ROWS = 50
"""Up to here, equal rows are merged. Higher keeps more repeats from flattering a score; lower keeps more rows."""
VALIDATION_TINY_ROWS_WHEN_SPLIT = 100
"""The same under the user's own splits, where merging changes no score. Higher spends more time on it."""
VALIDATION_MIN_TELLING_SETS = 8
"""Sets of like rows that chance would give mixed targets, before equal ones count. Lower finds more, some by luck."""

# Finding copies

COPIES_MIN_SHARE = 0.02
"""Share of the rows that must be copies for any to count. Lower heeds ones that hardly move a score."""
COPIES_MAX_CHANCE = 0.5
"""The most of the matches that chance may explain. Higher finds copies among commoner values, with false alarms."""
COPIES_MAX_MISMATCH = 0.4
"""How often copies' targets may differ, as a share of chance. Higher takes rows that are merely alike for copies."""
COPIES_MAX_CHANGED_MISMATCH = 0.15
"""The same for rows that differ in one column, which are more often alike by nature."""
COPIES_MAX_SPREAD = 0.01
"""Or how far apart they may be, for a target that was revised, with the same trade."""
COPIES_MAX_REVISIONS = 8
"""The mean number of listings in that case. Higher takes a shop's many like days for copies."""
COPIES_MIN_OWN_TARGET_SHARE = 0.8
"""Share of the records with a target of their own that makes it a fine measurement. Lower sees copies in counts."""
COPIES_MIN_RECORDS_A_ROW = 1.5
"""Different targets for each different row that this needs. Lower takes a target that the columns decide for copies."""
COPIES_MIN_DISTINCT_SHARE = 0.5
"""Share of the rows that must differ without their ids, for copies to be left out. Lower may lose what an id tells."""
COPIES_MIN_COLUMNS_FOR_CHANGE = 3
"""Columns needed before copies may differ in one. Lower rests a match on too little."""
COPIES_MAX_SET_SHARE = 0.1
"""A larger set of changed copies is a chain of neighbours. Higher allows more listings, and more uneven folds."""
COPIES_REDUNDANCY_ROWS = 2000
"""Rows on which one column is seen to decide another. More are surer; fewer are faster."""
COPIES_REDUNDANCY_COLUMNS = 16
"""Columns that are compared for that, with the same trade."""
FACTS_MAX_DISTINCT_SHARE = 0.8
"""A column with more values for each row repeats too seldom to identify things. Higher tries more, at more time."""
FACTS_MAX_CANDIDATES = 12
"""Columns that are tried as the shared facts of a thing, from the finest down, with the same trade."""
FACTS_STARTS = 3
"""Those of them that a search starts from, with the same trade."""
FACTS_MAX_COLUMNS = 4
"""Facts that may identify a thing together, with the same trade."""
FACTS_SAMPLE_ROWS = 5000
"""About how many rows a search looks at. More are surer; fewer are faster."""
FACTS_MIN_LIFT_A_COLUMN = 1.8
"""Times as often as by chance that matching rows must share a further fact. Lower adds mere correlates."""
FACTS_MIN_LIFT = 20
"""The product of those over all the facts. Lower finds things by fewer facts, with false alarms."""
FACTS_MIN_REPEATED_SHARE = 0.2
"""Share of the rows that must still match another. Lower heeds rarer repeats, some of them chance."""

# Finding entities

ENTITY_MIN_COUNT = 10
"""Values that a column needs to name entities. Lower takes categories for them."""
ENTITY_MIN_UNNAMED_COUNT = 30
"""The same where its name does not say so. Lower takes a code that leaks the target for them."""
ENTITY_MAX_ROWS_SHARE = 0.2
"""The most of the rows that one entity may have. Higher allows uneven folds."""
ENTITY_MIN_REPEATED_SHARE = 0.1
"""Share of the rows whose entity must have another. Lower heeds repeats that hardly move a score."""
ENTITY_MAX_MISMATCH = 0.04
"""How often an entity's targets may differ, as a share of chance. Higher allows slips, and takes in strong effects."""
ENTITY_MIN_ROUGHNESS = 0.15
"""A number whose neighbours' targets differ less, as a share of chance, is a cause. Higher misses more entities."""
ENTITY_PERSON_MAX_SPREAD = 0.5
"""Share of the target's variance that may lie within a studied person. Higher validates on new people more often."""
NEW_LEVEL_MIN_LEVELS = 15
"""Levels that a column needs to get a score for new ones. Lower gives one for categories that never grow."""
NEW_LEVEL_MIN_EFFECT = 0.05
"""Share of the target's variance that it must explain. Lower spends time on columns that matter little."""
NEW_LEVEL_MIN_ROWS = 20
"""Held-out rows that such a score needs. Lower gives one for shorter tables, and more by chance."""
NEW_LEVEL_MAX_ROWS = 2000
"""Held-out rows that are predicted again as if their level were new. More are steadier; fewer are faster."""
REPEATS_MAX_LOOKUPS = 8
"""Ways of matching a training row that a model keeps. More recognise more changed copies, in a larger file."""
REPEATS_TRUSTS = (0, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1)
"""The shares that a matched row's target may get in a prediction. Classes never get 1, which rules the others out."""

# Finding time

PANEL_MIN_PERIODS = 4
"""Periods that a panel needs. Lower validates very short histories by time, with little to learn from."""
PANEL_MIN_ROWS_A_SERIES = 2.5
"""Mean rows for each value of a column that names series. Lower tries more columns, at more time."""
PANEL_MIN_FILL = 0.04
"""Share of the periods in which a series must have a row. Lower takes scattered events for a panel."""
PANEL_MIN_EXPECTED_CLASHES = 10
"""Pairs of rows that chance would put in one series and period. Lower finds smaller panels, some by luck."""
PANEL_MAX_CLASH_SHARE = 0.1
"""Share of those that may really be there. Higher allows untidy panels, and takes in tables that are none."""
PANEL_UNTIDY_MIN_SHORTFALL = 8
"""Or, with more clashes, standard deviations by which they fall short of chance. Lower finds some panels by luck."""
PANEL_UNTIDY_MIN_EVEN_SHARE = 0.75
"""Share of the rows whose series must then have the usual number of rows in their period, with the same trade."""
PANEL_MIN_SPACED_PERIODS = 20
"""Values that a number named as time needs unless it counts by ones. Lower takes an experiment's durations for time."""
PANEL_MAX_KEYS = 4
"""Columns that may name a series together. More find deeper hierarchies, at more time."""
PANEL_MAX_CANDIDATES = 16
"""Columns that are tried for that, with the same trade."""
PANEL_SAMPLE_ROWS = 10_000
"""About how many rows the search looks at. More are surer; fewer are faster."""
TIME_ORDER_MIN_ONE_WAY_SHARE = 0.9
"""Share of the steps from row to row that go one way in a log of several runs. Lower allows shorter runs."""
TIME_ORDER_MAX_DAYS = 7300
"""Scattered dates over a longer span are no log. Higher serves long histories; lower spares more sorted lists."""
TIME_ORDER_MIN_CORRELATION = 0.98
"""Rank correlation at which rows count as sorted by a date. Higher misses untidy logs; lower sees order by chance."""
TIME_ORDER_MIN_MOMENTS = 8
"""Distinct dates needed for that. Higher avoids chance; lower serves short histories."""
TIME_ORDER_MIN_KNOWN_SHARE = 0.9
"""Share of the rows that must have the date. Higher spares optional dates; lower allows more gaps."""

# Target statistics

WIDE_COLUMN_LEVELS = 20
"""Above this many levels, a column is read by its statistics. Higher fits more noise; lower keeps less detail."""
STATISTICS_FOLDS = 10
"""Inner folds that keep a row from its own label. More let it learn from more rows, in more memory."""
STATISTICS_PERIODS = 20
"""Inner periods in a forecast. More let a row learn from more recent rows, in more memory."""
STATISTICS_FOLDS_BY_TIME = 3
"""Inner folds of groups within each period. More let a row learn from more groups, in more memory."""
STATISTICS_STRENGTH_RANGE = (0.5, 50)
"""Bounds on the rows' worth of pull to the overall mean. Wider trusts the estimate of it more."""
STATISTICS_FALLBACK_STRENGTH = 10.0
"""That pull where the rows cannot estimate it. Higher protects rare levels; lower follows them sooner."""
COMBINATION_MAX_COUNT = 48
"""The most pairs and triples of category columns. Higher finds more interactions; lower is faster."""
COMBINATION_MAX_CELLS = 4e6
"""The most combinations times rows. Higher gives long tables more interactions; lower is faster."""
COMBINATION_ROWS_EACH = 200
"""Rows needed for each combination. Higher overfits short tables less; lower finds more interactions."""

# Presets

PRESET_FAST_EFFORT = 0.3
"""The effort of the fast preset. Higher is more accurate; lower is faster."""
PRESET_BEST_EFFORT = 4
"""The effort of the best preset, and so the most that a time limit buys. Higher gains ever less for its time."""
PRESET_BEST_SLOW_EFFORT = 2
"""The same for its costly networks, tabr and ft-transformer. Higher makes them most of the time."""
PRESET_KERNEL_JOINS_AT = 0.25
"""The least effort at which a time limit adds the kernel learner. Lower adds it sooner, on fewer rows."""
PRESET_IN_CONTEXT_JOINS_AT = 0.25
"""The same for the in-context model. Lower adds it sooner, with a shorter context."""
PRESET_EMBEDDING_JOINS_AT = 0.1
"""The same for the embedding network. Lower adds it sooner, when it has hardly learned."""
PRESET_TRANSFORMER_JOINS_AT = 0.8
"""The same for ft-transformer. Lower adds it sooner, at the other learners' expense."""
PRESET_ADDITIVE_MAX_CLASSES = 12
"""The additive model is fitted once for each class. Higher serves more tables; lower is faster."""
PRESET_ADDITIVE_MAX_TERMS = 1000
"""Its time grows with the square of its terms. Higher serves wider tables; lower is faster."""
PRESET_FAST_ADDITIVE_MAX_TERMS = 600
"""The same for the fast preset, over all the classes together, with the same trade."""
PRESET_KERNEL_MAX_ROWS = 3000
"""The kernel's time grows with the cube of the rows. Higher serves longer tables; lower fits and predicts faster."""
PRESET_KERNEL_MAX_CLASSES = 50
"""The most classes for the kernel learner. Higher serves more tables; lower makes smaller files."""
PRESET_NETWORK_MIN_ROWS = 100
"""The fewest rows for tabr and ft-transformer. Higher saves time where they cannot learn."""
PRESET_TABR_MAX_ROWS = 20_000
"""It searches all its rows for each prediction. Higher serves longer tables; lower predicts faster."""
PRESET_TABR_MAX_INPUTS = 32
"""The most inputs for tabr. Higher serves wider tables, where neighbours mean less."""
PRESET_TRANSFORMER_MAX_INPUTS = 64
"""Its time grows with the square of the inputs. Higher serves wider tables; lower is faster."""
PRESET_SMALL_WEIGHTS_MAX_ROWS = 1500
"""The longest table for small in-context weights. Higher adds time, and little accuracy."""
PRESET_LARGE_WEIGHTS_MAX_ROWS = 10_000
"""The longest table for weights of the released size. Higher serves more tables, slowly."""
PRESET_LARGE_WEIGHTS_MAX_SECONDS = 180
"""The most that those may be estimated to take on one core. Higher serves more tables, slowly."""
SECOND_STAGE_ERROR_RATIO = 1.1
"""The additive model's error over the trees' at which columns interact. Higher runs the second stage less often."""
SECOND_STAGE_STRONG_SIGNAL = 0.45
"""Share of the baseline's error below which a short table runs it too. Higher runs it more often."""
SECOND_STAGE_SHORT_ROWS = 2500
"""Up to here, trees have too few rows to show interactions. Higher runs it more often, at more time."""

# Fitting a plan to a time limit

PLAN_SHARE_OF_LIMIT = 0.8
"""Share of the limit that a plan's estimate may take. Higher uses more of the time; lower is cut short less often."""
PLAN_RESERVE = 0.06
"""Share of the limit kept for blending. Higher overruns less often; lower cuts learners short less often."""
PLAN_SHARES = (0.8, 0.63, 0.5, 0.4, 0.32, 0.25, 0.2, 0.16, 0.125, 0.1)
"""Steps from one preset to the next smaller. More use a limit more fully, and take longer to plan."""
PLAN_SHARES_OF_LAST_RESORT = (0.05, 0.025, 0.012, 0.006, 0.003)
"""Further steps below the fast preset. They let a foundation model fit in a short limit, on few rows."""
PLAN_LEAST_EFFORT = 0.1
"""The least effort of most learners. Higher keeps them useful; lower keeps shorter limits."""
PLAN_LEAST_CONTEXT_EFFORT = 0.001
"""The same for in-context models, whose time falls with their rows. They have a floor of rows as well."""
PLAN_LEAST_TIME_SHARE = 0.2
"""A learner with less than this share of its estimate left is skipped. Higher overruns less; lower skips less."""
PLAN_TOLERATED_OVERRUN = 2
"""Work that cannot be interrupted starts if it needs under this many times what is left. Higher overruns more."""
PLAN_TOLERATED_SECONDS = 1
"""Seconds added to that, so that a tiny limit still gives a model. Higher overruns more."""
PLAN_DOWNLOAD_SECONDS = 300
"""A shorter limit starts no download. Higher protects limits on slow lines; lower gets weights more often."""
PLAN_SIDE_BY_SIDE_MAX_ROWS = 20_000
"""Up to here, learners run side by side. Higher helps where threads are used poorly, and needs more memory."""
PLAN_SIDE_BY_SIDE_MIN_LEARNERS = 3
"""The fewest learners for that. With fewer, one is far the slowest, and is better given all the threads."""
PLAN_MAX_WORKERS = 4
"""The most learners at once. Higher leaves each fewer threads, and they contend for Python's lock."""

# Estimated costs. These are seconds on one core of the benchmark machine, fitted so that most fits take less than
# their estimate. Higher values make a time limit buy less; lower ones make the deadline cut learners short more often.

COST_THREAD_EXPONENT = 0.75
"""A learner is its threads to this power times as quick."""
COST_MAX_USEFUL_THREADS = 8
"""Further threads are taken to gain nothing."""
COST_FLOAT32_FACTOR = 2.0
"""How much slower networks are without bfloat16."""
COST_CLASS_EXPONENT = 0.7
"""Trees take the number of classes to this power times as long, since many classes stop sooner."""
COST_READING_COLUMN = 2e-3
"""To type and encode one input."""
COST_READING_CELL = 1e-7
"""To type and encode one of its cells."""
COST_BLENDING = 0.1
"""To choose the weights and fit the intervals."""
COST_ADDITIVE_FIT = 0.002
"""One additive fit, however small."""
COST_ADDITIVE_CELL = 3e-9
"""One row of one dense term."""
COST_ADDITIVE_PRODUCT = 1e-10
"""One row of one pair of terms."""
COST_ADDITIVE_SOLVE = 5e-10
"""One operation of solving for the terms."""
COST_ADDITIVE_EFFECT = 6e-8
"""One row of one wide column's or combination's effects."""
COST_LIGHTGBM_LENGTH = 45
"""How long boosting is taken to last, in rounds times the learning rate."""
COST_LIGHTGBM_FIXED_COLUMNS = 10
"""What a tree costs besides its columns, counted in columns."""
COST_LIGHTGBM_ROW = 2.7e-9
"""One row of one column of one tree."""
COST_LIGHTGBM_LEAF = 8e-7
"""One leaf of one column of one tree."""
COST_LIGHTGBM_BINNING = 9e-8
"""To compute and bin one cell."""
COST_STAGED_FIT = 0.4
"""One CatBoost or XGBoost fit, however small."""
COST_STAGED_CELL = 6e-6
"""One cell of such a fit."""
COST_KERNEL_FIT = 0.1
"""One fit of the kernel learner, however small."""
COST_KERNEL_DISTANCE = 6e-9
"""The kernel of one pair of rows."""
COST_KERNEL_INPUT = 1.4e-10
"""One input of that pair."""
COST_KERNEL_SOLVE = 5e-12
"""One operation of solving for the coefficients."""
COST_NETWORK_STEP = 2.5e-3
"""One training step, however small."""
COST_NETWORK_PRODUCT = 7.5e-12
"""One multiplication in a step."""
COST_NETWORK_VALUE = 3e-9
"""One value that a step's layers read or write."""
COST_NETWORK_CELL = 6e-8
"""To prepare one cell for one copy of a network."""
COST_TABR_STEP = 0.01
"""One training step of tabr, however small."""
COST_TABR_VALUE = 1.1e-8
"""One input or hidden unit of one candidate row in a step."""
COST_TABR_NEIGHBOUR = 2e-9
"""One unit of one retrieved row in a step."""
COST_TABR_DISTANCE = 4e-9
"""To compare one held-out row with one candidate."""
COST_IN_CONTEXT_VIEW = 0.01
"""One view of one split, however small."""
COST_IN_CONTEXT_OPERATION = 5e-12
"""One operation of a network of the released size."""
COST_IN_CONTEXT_SMALL_OPERATION = 7.5e-12
"""One operation of a smaller network, which uses the core less well."""
COST_FOUNDATION_LOADING = 0.4
"""To load another maker's model. This and the next two are guesses, not measurements."""
COST_FOUNDATION_CPU_OPERATION = 2e-11
"""One float32 operation of such a model on a core."""
COST_FOUNDATION_GPU_OPERATION = 2e-13
"""One such operation on a GPU."""
COST_ROW_ADDITIVE = 0.2
"""The time to predict a row, where a plain network takes 1. Higher gives quicker and rougher maps."""
COST_ROW_SMALL_CONTEXT = 25
"""The time to predict a row with small weights, where a plain network takes 1. Higher gives quicker, rougher maps."""
COST_ROW_LARGE_CONTEXT = 250
"""The same with large weights, or another maker's. Higher gives quicker and rougher maps."""
COST_ROW_BY_BACKBONE = {"tabr": 4, "ft-transformer": 8, "tab-transformer": 4}
"""The time to predict a row, where a plain network takes 1. Higher gives quicker and rougher maps."""

# Forecasts

FORECAST_LIGHTGBM_PATIENCE = 6
"""Replaces LIGHTGBM_PATIENCE. Higher outlasts the wandering of the error; lower is faster."""
FORECAST_NETWORK_PATIENCE = 2.5
"""Replaces NETWORK_PATIENCE, with the same trade."""
FORECAST_NETWORK_TOLERANCE = 0.02
"""A later check this near the least error is preferred. Higher trusts training; lower trusts the held-out rows."""
FORECAST_NETWORK_DROPOUT = 0.05
"""Share of the inputs hidden in each step. Higher memorises single days less; lower learns faster."""
FORECAST_MIN_ROWS_A_MOMENT = 20
"""Rows that a moment needs on average to get a vector. Lower serves small panels, and takes noise for luck."""
FORECAST_MOMENT_WIDTH = 4
"""The length of that vector. Longer takes up more of the luck, and more of each series' own course."""
FORECAST_HIDE_MOMENTS = 0.1
"""How often a row's moment is shown as unknown. Higher leaves more of the seasons to the date, and more of the luck."""
FORECAST_DROPOUT_BESIDE_MOMENTS = 0.02
"""Replaces FORECAST_NETWORK_DROPOUT where moments have vectors, with the same trade."""
FORECAST_HALF_LIFE = 0.5
"""Share of the table over which a row's weight halves. Shorter follows change; longer uses more history."""
FORECAST_NETWORK_MEMBERS = 2
"""Members of each network. More are steadier; fewer leave time for independent networks."""
FORECAST_NETWORK_WIDTH = 128
"""Units in a hidden layer. Wider fits more detail; narrower leaves time for independent networks."""
FORECAST_MAX_BATCH = 512
"""The largest batch. Larger sees more rows in the same steps; smaller is faster."""
FORECAST_SEVERAL_NETWORKS = (3, 1.6)
"""Independent networks, and their factor on the usual steps. More cancel more of each one's bias, at more time."""
FORECAST_ONE_NETWORK = (1, 3)
"""The same where several cannot be afforded, so that one at least is trained well."""
FORECAST_SEVERAL_MIN_EFFORT = 0.3
"""The least effort for several networks. Lower gets them sooner, each less trained."""
FORECAST_SEVERAL_MAX_ROWS = 2_000_000
"""The most rows for several networks, each of which holds a copy of the inputs. Higher needs more memory."""

# The blend

BLEND_PARTS = 5
"""Parts of the held-out rows, each scored with weights from the others. More are steadier; fewer are faster."""
BLEND_SHARES = 20
"""Weights move by one part in this many. More are finer; fewer are faster and fit less noise."""
BLEND_MAX_ROWS = 30_000
"""Held-out rows that weights are chosen on. More are steadier; fewer are faster."""
BLEND_MIN_WEIGHT = 0.03
"""A smaller weight becomes 0. Higher predicts faster; lower keeps small gains."""
METRIC_TIE_BREAKER = 0.1
"""Weight of log loss beside accuracy or AUC. Higher is steadier; lower follows the metric more closely."""
CALIBRATION_POWERS = (0.5, 2, 21)
"""The least and greatest power tried on probabilities, and how many. Wider corrects more, and risks more."""
CALIBRATION_MIN_GAIN = 3.0
"""Gain in summed log-likelihood that a power must bring. Higher follows luck less; lower corrects more often."""

# Intervals

INTERVAL_MAX_ROWS = 10_000
"""Held-out rows that intervals learn from. More are steadier; fewer are faster."""
INTERVAL_MIN_ROWS_FOR_TREES = 100
"""With fewer for each booster, all intervals are equally wide. Lower adapts sooner, and more by chance."""
INTERVAL_PARTS = 3
"""Parts for cross-fitting the size of errors. More give each booster more rows, and predict more slowly."""
INTERVAL_ROUNDS = 30
"""Rounds of those boosters. More adapt the widths more closely; fewer fit less noise."""
INTERVAL_LEARNING_RATE = 0.2
"""Their learning rate, with the same trade."""
INTERVAL_LEAVES = 6
"""Their leaves, with the same trade."""
INTERVAL_BINS = 31
"""Their bins for each input, with the same trade."""
INTERVAL_MIN_LEAF_ROWS = 25
"""The fewest rows in a leaf. Higher fits less noise; lower finds smaller hard regions."""
INTERVAL_LEAF_ROWS_DIVISOR = 100
"""A leaf also holds one row in this many. Higher finds smaller hard regions; lower fits less noise."""
INTERVAL_MAX_MISS = 20
"""Errors count as at most this many typical ones. Higher follows heavy tails; lower resists outliers."""
INTERVAL_QUANTILES = 2000
"""Quantiles of the residuals that are kept. More support higher coverages, in a larger file."""

# Privacy

PRIVACY_MIN_ROWS = 5
"""Rows behind a level that a report names, and behind any statistic under `keep_rows=False`. Higher hides more."""
PRIVACY_SUPPRESSION_PASSES = 10
"""Passes that hide further combinations of levels to cover a small one. More cover it better; fewer are faster."""
PRIVACY_MAX_WEIGHT_SHARE = 0.5
"""The most of a level's weight that one row may have under `keep_rows=False`. Lower hides more levels."""

# Leaks

LEAK_LEAST_ROWS = 10
"""Rows that must lie outside the commonest value for a likeness to count. Fewer find more, some of it by chance."""
LEAK_SAMPLE_ROWS = (1000, 20_000)
"""Bounds on the rows that are searched for leaks. More find the leaks of rarer classes; fewer are faster."""
LEAK_SAMPLE_CELLS = 1_000_000
"""Rows times inputs that are searched, within those bounds, with the same trade."""
LEAK_MAX_LEVELS = 50
"""The most levels that may restate the target, or twice the classes. More would take ids for leaks."""
LEAK_UNITS_A_LEVEL = 5
"""Independent rows that such levels need on average. Fewer find more in small tables, with more false alarms."""
LEAK_COMMONEST_RATIO = 3
"""Times as common as the next that a value must be to stand for "none", with the same trade."""
LEAK_FILLED_SHARE = 0.25
"""Share of the rows in which a number must be given to be judged. Lower finds more, with more false alarms."""
LEAK_NUMBER_UNEXPLAINED = 0.025
"""Share of a numeric target's variance that a leaking number may leave. Higher finds more, with more false alarms."""
LEAK_LABEL_UNEXPLAINED = 0.2
"""Share of one class's variance that a leaking label may leave, with the same trade."""
LEAK_MISSING_UNEXPLAINED = 0.5
"""The same for whether a cell is missing, which seldom tells much in an honest column."""
LEAK_OVERLAP = 0.05
"""How far bands that were cut from a number may overlap, as a share of chance, with the same trade."""
LEAK_PAIR_UNEXPLAINED = 0.005
"""Share of the target's mean deviation that a sum or product of two columns may leave, with the same trade."""
LEAK_PAIR_CANDIDATES = 10
"""The best pairs by a linear fit, which are tried as sums and products. More find more; fewer are faster."""

# Batches unlike the training rows

DRIFT_MIN_ROWS = 10
"""Rows that a batch needs to be judged. Higher spares odd handfuls; lower warns of smaller batches."""
DRIFT_SAMPLE_ROWS = 2000
"""Rows of a batch that are looked at. Higher measures its shares more closely; lower is faster."""
DRIFT_MISSING_SHARE = 0.9
"""Share of a batch that must be missing for a warning. Higher warns only of empty columns; lower of gaps too."""
DRIFT_EMPTY_MAX_EXPECTED_SHARE = 0.5
"""Share missing at fit, above which a wholly empty column is no surprise. Higher warns of more slices."""
DRIFT_UNSEEN_SHARE = 0.6
"""Share of a batch that must have unseen levels for a warning. Higher spares a wave of newcomers; lower warns more."""
DRIFT_MAX_EXPECTED_SHARE = 0.2
"""Share of missing cells or new levels at fit, above which more are no surprise. Higher watches more columns."""
DRIFT_MANY_NEW_LEVELS = 5
"""Unseen levels that are more than a few newcomers. Higher spares more new shops; lower finds renamed levels."""
DRIFT_NEWCOMER_ROWS = 60
"""Rows that one new level may always have in a batch. Higher spares a new shop; lower finds an overwritten column."""
DRIFT_TREND_MIN_CORRELATION = 0.9
"""Rank correlation with time at which a number is expected to move on. Higher watches more columns; lower fewer."""
DRIFT_UNIT_MIN_OUTSIDE_SHARE = 0.1
"""Share of a batch beyond the training range before a unit is tried. Higher spares slices; lower finds more."""
DRIFT_UNIT_TOLERANCE = 0.15
"""Misfit of a converted batch, in the training spread and beyond chance. Higher finds more units; lower is surer."""
DRIFT_UNIT_SPREAD_RATIO = 1.5
"""Factor by which a converted batch's spread may differ. Higher finds units in narrow batches; lower spares slices."""
DRIFT_FAR_RATIO = 4
"""Factor beyond the training range that needs no known unit. Higher spares fast growth; lower warns sooner."""
DRIFT_FAR_SHARE = 0.8
"""Share of a batch that must lie so far out. Higher spares batches of extremes; lower finds mixed units."""

# Diagnostics and maps

DIAGNOSTICS_MAX_ROWS = 5000
"""Held-out rows kept for the report and for importance. More draw smoother curves, in a larger file."""
DIAGNOSTICS_MAX_OUTPUTS = 100_000
"""The most rows times classes kept, with the same trade."""
IMPORTANCE_MAX_ROUNDS = 5
"""The most shuffles of each column, with the same trade."""
VERDICT_NO_BETTER_RATIO = 0.98
"""Share of the baseline's error above which a model is called no better. Lower claims fewer lucky wins."""
CAUTION_RARE_LEVEL_ROWS = 5
"""A level with fewer rows is rare. Higher warns more often."""
CAUTION_RARE_SHARE = 0.1
"""Share of the rows with rare or new levels that draws a caution. Lower warns more often."""
MAP_DEPENDENTS_SAMPLE = 2000
"""Rows on which an input must follow a level to count as decided by it. More are surer; fewer are faster."""
MAP_DEPENDENTS_MIN_REPEATS = 30
"""Repeats of levels that the sample needs for that. More avoid chance; fewer serve sparse columns."""
ENCODER_LONG_ROWS = 10_000
"""From here, EntityEncoder trains narrower networks. Higher gives finer maps; lower is faster."""
ENCODER_LONG_EFFORT = 0.45
"""Their effort, with the same trade."""
VERDICT_GAP_ERRORS = 2
"""Standard errors of the paired gap that a win must exceed. Higher claims fewer lucky wins, and fewer true ones."""
VERDICT_GAP_ERRORS_TO_AVERAGE = 3
"""The same against the average, which early stopping does not flatter as it does the learners."""
IMPORTANCE_PREDICTIONS = 12_000
"""Shuffled rows that are predicted, over all the columns and repeats. More are steadier; fewer are faster."""
IMPORTANCE_LEAST_ROWS = 300
"""Rows that each column is shuffled in, however many columns there are, with the same trade."""
STANDARD_ERROR_TIME_RUNS = 6
"""Runs of moments that a forecast's held-out rows are cut into. More are steadier; fewer allow for slower drift."""
MAP_FREE_RESPONSES = 40_000
"""A network's responses that all the maps may cost before probes are spared. Higher is finer; lower is faster."""
MAP_SLOW_RESPONSES = 20_000
"""A network's responses that the slow members may cost in all the maps. Higher is finer; lower is faster."""
MAP_MIN_SLOW_PROBES = 4
"""The fewest probes for slow members that have all the weight, and pro rata. Higher is finer; lower is faster."""

# Boosted trees

TREES_SUBSAMPLE = 0.8
"""Share of the rows that a tree sees. Lower overfits less; higher learns rare patterns sooner."""
TREES_SUBSAMPLE_MIN_ROWS = 50
"""A shorter table gives every tree all its rows. Higher starves tiny tables less."""
TREES_REFIT_ROUNDS = 1.1
"""The final model has more rows, and gets this many times the best rounds. Higher risks overfitting."""
TREES_ROWS_A_BIN = 8
"""Rows for each cut point of a number. Higher overfits less and is faster; lower is finer."""
LIGHTGBM_LEARNING_RATE = 0.05
"""The rate on a short table at effort 1. Lower is more accurate; higher is faster."""
LIGHTGBM_RATE_RANGE = (0.01, 0.3)
"""Bounds on the rate. Wider lets effort and size change the time more."""
LIGHTGBM_RATE_ROWS = 200_000
"""The rate grows with the root of the rows beyond this. Higher is more accurate on long tables; lower is faster."""
LIGHTGBM_RATE_COLUMNS = 100
"""The rate also grows with the inputs beyond this, with the same trade on wide tables."""
LIGHTGBM_RATE_EXPONENT = 0.3
"""The power by which it grows with those inputs, and with classes. Higher is faster; lower is more accurate."""
LIGHTGBM_MAX_LENGTH = 60
"""The most rounds times the learning rate. Higher fits clean tables more closely; lower is faster."""
LIGHTGBM_PATIENCE = 2
"""Rounds times the learning rate to wait for a gain. Higher finds late gains; lower is faster."""
LIGHTGBM_PATIENCE_FACTOR = 1.25
"""It also waits this many times the best rounds, with the same trade."""
LIGHTGBM_MIN_GAIN = 1e-4
"""The relative fall in error that counts as a gain. Higher gives smaller models; lower keeps tiny gains."""
LIGHTGBM_STRIDE_RANGE = (10, 50)
"""Rounds between two measurements of the error. Longer are faster; shorter find the best round more exactly."""
LIGHTGBM_EARLY_LENGTH = 20
"""A best length below this calls for a booster of extra trees. Higher tries that more often, at more time."""
LIGHTGBM_EXTRA_TREES_MAX_ROWS = 100_000
"""The most rows for that at effort 1, with the same trade."""
LIGHTGBM_LEAVES_DIVISOR = 3
"""Leaves are the root of the rows over this. Lower fits more detail; higher overfits less and is faster."""
LIGHTGBM_LEAVES_RANGE = (8, 63)
"""Bounds on the leaves, with the same trade."""
LIGHTGBM_LEAF_ROWS_DIVISOR = 5
"""The fewest rows in a leaf are the root of the rows over this. Higher fits more detail; lower overfits less."""
LIGHTGBM_LEAF_ROWS_RANGE = (1, 50)
"""Bounds on those rows, with the same trade."""
LIGHTGBM_LEVEL_ROWS_DIVISOR = 50
"""A split on levels needs one row in this many on a side. Higher isolates rarer levels; lower overfits less."""
LIGHTGBM_LEVEL_ROWS_RANGE = (2, 100)
"""Bounds on those rows, with the same trade."""
LIGHTGBM_ONE_HOT_LEVELS = 8
"""Up to here, a split takes one level against the rest. Higher overfits less; lower needs fewer splits."""
LIGHTGBM_L2 = 1.0
"""The penalty on the leaves' values. Higher calms small leaves; lower learns them sooner."""
LIGHTGBM_COLUMNS_A_SPLIT = 0.5
"""Share of all columns that a split chooses from. Lower varies the trees more; higher finds the best split."""
LIGHTGBM_MANY_COLUMNS = 30
"""With more inputs, each tree sees only some. Higher is more accurate; lower is faster."""
LIGHTGBM_COLUMNS_SCALE = 40
"""That share is the root of this over the inputs, with the same trade."""
LIGHTGBM_COLUMNS_A_TREE_RANGE = (0.2, 0.6)
"""Bounds on that share, with the same trade."""
LIGHTGBM_TOTAL_BINS = 10_000
"""The bins of all the columns together. More are finer on wide tables; fewer are faster."""
LIGHTGBM_MIN_BINS = 32
"""The fewest bins of a number, with the same trade."""
LIGHTGBM_COARSE_BINS = 63
"""The bins of target statistics and n-gram features, which are inexact anyway. More fit their noise."""
LIGHTGBM_SHARED_BINS_MIN_ROWS = 200
"""In a shorter table, one row may have a bin of its own. Higher is finer; lower overfits less."""
STAGED_ROUNDS = 1000
"""The most rounds of CatBoost and XGBoost at effort 1. Higher fits clean tables more closely; lower is faster."""
STAGED_PATIENCE = 40
"""Rounds that they wait for a gain. Higher finds late gains; lower is faster."""
STAGED_CANDIDATE_ROUNDS = 12
"""Stopping points that are compared. More find the best more exactly; fewer are faster."""
STAGED_RATE_ROWS = 100_000
"""Their rate grows with the root of the rows beyond this. Higher is more accurate; lower is faster."""
STAGED_MAX_LEARNING_RATE = 0.5
"""Their greatest rate. Higher keeps shorter limits; lower is more accurate."""
CATBOOST_LEARNING_RATE = 0.08
"""The rate on a short table at effort 1. Lower is more accurate; higher is faster."""
CATBOOST_DEPTH_RANGE = (2, 6)
"""Bounds on the depth, which grows with the rows. Deeper fits more detail; shallower is faster."""
CATBOOST_BORDERS_RANGE = (16, 254)
"""Bounds on the cut points of a number. More are finer; fewer are faster."""
CATBOOST_ONE_HOT_LEVELS = 10
"""Up to here a column is one-hot, and beyond it statistics. Higher is faster; lower overfits less."""
CATBOOST_HIDDEN_LEVELS = 0.04
"""Share of wide columns' cells shown as unknown. Higher serves new levels; lower serves known ones."""
XGBOOST_LEARNING_RATE = 0.06
"""The rate on a short table at effort 1. Lower is more accurate; higher is faster."""
XGBOOST_DEPTH_RANGE = (3, 8)
"""Bounds on the depth, which grows with the rows. Deeper fits more detail; shallower is faster."""
XGBOOST_COLUMNS_A_SPLIT = 0.6
"""Share of the columns that a split chooses from. Lower varies the trees more; higher finds the best split."""
XGBOOST_CLASS_LEAF_WEIGHT = 0.1
"""The least curvature in a classifier's leaf. Lower isolates rare classes; higher overfits less."""

# The additive learner

ADDITIVE_MAX_ROWS = 200_000
"""The most rows that settle the curves. More are more exact; fewer are faster."""
ADDITIVE_MIN_ROWS = 5000
"""A low effort never takes them below this, with the same trade."""
ADDITIVE_MAX_CURVES = 40
"""Further numbers get only a straight line. More fit wide tables more closely; fewer are faster."""
ADDITIVE_BINS_DIVISOR = 2
"""A curve's pieces are the cube root of the rows over this. Lower fits sharper bends; higher is smoother."""
ADDITIVE_BINS_RANGE = (3, 12)
"""Bounds on those pieces, with the same trade."""

# The kernel learner

KERNEL_SEARCHES = ((1500, 4, (0.01, 0.1)), (3000, 2, (0.03,)), (float("inf"), 1, (0.03,)))
"""Up to so many rows: how many metrics, and which ridges, are tried. More are more accurate; fewer are faster."""
KERNEL_MIN_ROWS = 200
"""A low effort never takes the points below this. More are more accurate; fewer are faster."""
KERNEL_BANDWIDTH = 2
"""The kernel's reach, in mean distances. Wider is smoother; narrower recalls near rows more."""
KERNEL_METRIC_POWER = 0.35
"""How strongly the metric follows the gradients. Higher drops weak inputs sooner, and real ones with them."""
KERNEL_MIXING_STAGE = 3
"""The metric mixes inputs after this many fits. Sooner finds joint directions; later overfits less."""
KERNEL_MAX_MIXED_COLUMNS = 300
"""The most inputs that are mixed. Higher serves wider tables, at more time and noise."""
KERNEL_GRADIENT_OUTPUTS = 10
"""Classes whose gradients shape the metric. More serve more classes; fewer are faster."""
KERNEL_ONE_HOT_LEVELS = 21
"""Up to here a column is one-hot, and beyond it statistics. Higher keeps more detail, in more dimensions."""
KERNEL_SHARPNESSES = (1, 2, 2.5, 3, 4, 5, 6, 8, 12, 20)
"""Factors tried on class scores before the softmax. More calibrate better; fewer are faster."""

# Training a network

NETWORK_STEP_LINES = ((100, 2), (800, 0.002))
"""The usual steps are the least of these lines in the rows. More fit clean tables more closely; fewer are faster."""
NETWORK_WARM_UP_STEPS = 20
"""Steps over which the rate rises, and the fewest that a network gets. More start more safely; fewer sooner."""
NETWORK_FALLING_SHARE = 0.6
"""Share of the steps over which the rate falls to zero. More settle better; fewer explore longer."""
NETWORK_WIND_DOWN = 1.3
"""Training that ends early runs to this many times its steps so far. Higher settles better; lower is faster."""
NETWORK_PATIENCE = 1.3
"""Training stalls at this many times the steps to its best error. Higher finds late gains; lower is faster."""
NETWORK_MIN_PASSES = 2
"""Passes over the rows before it can stall. More let rare levels learn; fewer are faster."""
NETWORK_CLEARLY_WORSE = 0.005
"""A stalled error this far above the least ends training at once. Higher winds down more often, at more time."""
NETWORK_MIN_CHECKS = 8
"""The fewest measurements of the held-out error. More find the best step more exactly; fewer are faster."""
NETWORK_CHECK_GROWTH = 5
"""The gap between checks grows by one part in this many of the steps so far. Higher checks more often."""
NETWORK_AVERAGE_EVERY = 4
"""Steps between updates of the weights' running average. More are faster; fewer are smoother."""
NETWORK_AVERAGED_SHARE = 0.1
"""The average spans about this share of the steps so far. More is smoother, and lags further behind."""
NETWORK_BATCH_FACTOR = 2
"""A batch is about this many times the root of the rows. Larger is steadier; smaller is faster."""
NETWORK_MIN_BATCH = 16
"""The smallest batch, with the same trade."""
NETWORK_MAX_BATCH = 1024
"""The largest batch, with the same trade."""
NETWORK_WEIGHT_DECAY = 0.04
"""The pull of the weights to zero. Higher overfits less; lower fits more detail."""
NETWORK_MOMENTUM = 0.9
"""Muon's momentum. Higher averages more noise away; lower turns sooner."""
NETWORK_ADAM_BETA2 = 0.97
"""AdamW's memory of the gradients' size. Higher is steadier; lower adapts within a short run."""
NETWORK_ADAM_RATE_SHARE = 0.5
"""AdamW's learning rate, as a share of Muon's. Higher learns curves and heads sooner; lower is steadier."""
NETWORK_LEVEL_RATE = 0.02
"""The learning rate of level vectors. Higher learns levels sooner; lower overfits rare ones less."""
NETWORK_LEVEL_PRIOR = 3.0
"""The pull of a level's vector to zero, in rows' worth. Higher protects rare levels; lower separates them."""
NETWORK_LEVEL_VISITS_FLOOR = 0.3
"""Added to a level's visits in a batch when its step is sized. Higher calms rare levels; lower moves them sooner."""
NETWORK_HIDE_RAREST_LEVELS = 0.25
"""How often at most a rare level is shown as unknown. Higher serves new levels; lower serves rare known ones."""
NETWORK_HIDE_OPEN_LEVELS = 0.03
"""How often any level of a column that is likely to get new ones is, with the same trade."""
NETWORK_HIDE_OTHER_LEVELS = 0.003
"""How often any level of another column is, with the same trade."""
NETWORK_OPEN_COLUMN_LEVELS = 32
"""A column with more levels is likely to get new ones. Lower hides levels in more columns."""

# A network's inputs

NETWORK_LEVEL_WIDTHS = ((9, 4), (64, 8), (100_000, 24), (float("inf"), 8))
"""Up to so many levels, the length of their vectors. Longer hold more; shorter are faster and smaller."""
NETWORK_NUMBER_WIDTH = 4
"""The length of a number's vector, with the same trade."""
NETWORK_MAX_EMBEDDED_NUMBERS = 128
"""Further numbers enter only as they are. More fit wide tables more closely; fewer are faster."""
NETWORK_BINS_DIVISOR = 3
"""A number's curve has the root of the rows over this many pieces. Lower fits sharper bends; higher is smoother."""
NETWORK_BINS_RANGE = (4, 48)
"""Bounds on those pieces, with the same trade."""
NETWORK_ROWS_A_NUMBER_LEVEL = 40
"""Rows a value at which a number's values also get level vectors. Higher overfits less; lower fits more detail."""

# The embedding learner. A size is its members, its width, and its factor on the usual steps.

EMBEDDING_LAYERS = 2
"""Hidden layers. More fit deeper interactions; fewer are faster."""
EMBEDDING_LEARNING_RATE = 1.5e-2
"""The peak rate on a short table. Higher learns sooner; lower is steadier."""
EMBEDDING_RATE_EXPONENT = 0.25
"""The power of the rows by which it falls on longer ones, with the same trade."""
EMBEDDING_SHORT_ROWS = 3000
"""Below this, a table gets the short size. Higher is faster; lower gives more tables a wide network."""
EMBEDDING_LONG_ROWS = 50_000
"""Above this, a table gets the long size. Lower trades members for passes over the rows sooner."""
EMBEDDING_SIZE_SHORT = (4, 128, 1)
"""A short table is soon overfitted. Wider fits more detail, and more noise."""
EMBEDDING_SIZE_MEDIUM = (4, 256, 1)
"""More members are steadier, and more width fits more detail. Both cost time in every step."""
EMBEDDING_SIZE_LONG = (2, 256, 1.7)
"""A long table gains more from passes over its rows than from members."""
EMBEDDING_LOW_EFFORT = 0.5
"""Below this, the hurried sizes trade width for steps. Higher trains more networks narrow."""
EMBEDDING_SIZE_MEDIUM_HURRIED = (4, 128, 2)
"""Half the width takes twice the steps in the same time."""
EMBEDDING_SIZE_LONG_HURRIED = (2, 128, 3)
"""The same for a long table."""
EMBEDDING_MORE_MEMBERS_AT = (2, 4)
"""Efforts that each buy the usual members again, in place of steps. Lower is steadier; higher trains longer."""
EMBEDDING_LONG_NUMBER_WIDTH = 8
"""The length of a number's vector in a long table. Longer fits more detail; shorter is faster."""

# The other networks

MLP_WIDTHS = (200, 100)
"""The hidden layers of fast.ai's network. Wider fits more detail; narrower is faster."""
MLP_EPOCHS = 20
"""Its most passes over the rows. More fit clean tables more closely; fewer are faster."""
MLP_LEARNING_RATE = 1e-2
"""Its peak rate. Higher learns sooner; lower is steadier."""
MLP_BATCHES_AN_EPOCH = 200
"""The batch is the rows over this. Higher takes more steps, at more time."""
MLP_BATCH_RANGE = (128, 1024)
"""Bounds on that batch. Larger is faster; smaller takes more steps."""
MLP_MIN_STEPS_AN_EPOCH = 10
"""So that a tiny table is trained at all. More fit it more closely; fewer are faster."""
TRANSFORMER_WIDTH = 32
"""The length of a token. Longer fits more detail; shorter is faster."""
TRANSFORMER_BLOCKS = 2
"""Layers of attention, with the same trade."""
TRANSFORMER_HEADS = 2
"""Attention heads. More attend to more columns at once, each more coarsely."""
TRANSFORMER_STEPS_FACTOR = 0.3
"""Their factor on the usual steps. Higher fits clean tables more closely; lower is faster."""
TRANSFORMER_MAX_BATCH = 256
"""Their largest batch. Larger is steadier; smaller is faster."""
TRANSFORMER_LEARNING_RATE = 2e-2
"""Their peak rate. Higher learns sooner; lower is steadier."""
TRANSFORMER_LEVEL_PRIOR = 100
"""Replaces NETWORK_LEVEL_PRIOR, since their level vectors are long. Lower overfits sooner."""
TRANSFORMER_DROPOUT = 0.05
"""Share of their inputs hidden in each step. Higher overfits less; lower learns faster."""
TAB_TRANSFORMER_HIDDEN = 128
"""Units in TabTransformer's last layers. More fit more detail; fewer are faster."""
TABNET_WIDTH = 16
"""The length of a decision. Longer fits more detail; shorter is faster."""
TABNET_DECISIONS = 3
"""Decisions in turn. More use more columns; fewer are faster and easier to read."""
TABNET_RELAXATION = 1.5
"""How freely a column is chosen again. Higher reuses strong columns; lower spreads over more."""
TABNET_SPARSITY = 1e-3
"""The penalty on diffuse masks. Higher gives clearer masks; lower drops fewer useful columns."""
TABNET_PRETRAINING = 0.5
"""Self-supervised steps for each supervised one. More use unlabelled rows better; fewer are faster."""
TABNET_STEPS_FACTOR = 0.6
"""Its factor on the usual steps. Higher fits clean tables more closely; lower is faster."""
TABNET_LEARNING_RATE = 2e-2
"""Its peak rate. Higher learns sooner; lower is steadier."""
TABR_WIDTH = 64
"""The length of a row's vector. Longer fits more detail; shorter is faster."""
TABR_NEIGHBOURS = 16
"""Rows retrieved. More average more noise away; fewer are faster."""
TABR_STEPS_FACTOR = 0.28
"""Its factor on the usual steps. Higher fits clean tables more closely; lower is faster."""
TABR_LEARNING_RATE = 3e-2
"""Its peak rate. Higher learns sooner; lower is steadier."""
TABR_STEP_CANDIDATES = 2048
"""Rows that a training step retrieves from. More resemble prediction more; fewer are faster."""
TABR_MAX_QUERIES = 256
"""The most rows that retrieve in a step. More are steadier; fewer are faster."""
TABR_MAX_BINS = 16
"""The most pieces of a number's curve. More fit sharper bends; fewer keep near numbers near."""
TABR_CLASS_LEVEL_PRIOR = 30
"""Replaces NETWORK_LEVEL_PRIOR for classes. Lower overfits sooner."""
TABR_CLASS_DROPOUT = 0.05
"""Share of a classifier's inputs hidden in each step. Higher overfits less; lower learns faster."""

# In-context learners

IN_CONTEXT_VALIDATION_VIEWS = 4
"""Views that answer each split at effort 1. More are steadier; fewer are faster."""
IN_CONTEXT_SMALL_MAX_ROWS = 4096
"""The longest context for small weights. Longer reads more rows, further from what they were trained on."""
IN_CONTEXT_SMALL_MAX_COLUMNS = 48
"""The most columns for small weights, with the same trade."""
IN_CONTEXT_GPU_MAX_ROWS = 65_536
"""The longest context on a GPU. Longer reads more rows; shorter is faster."""
IN_CONTEXT_MIN_ROWS = 100
"""Neither time nor memory takes a context below this. Higher stays useful; lower keeps tighter limits."""
IN_CONTEXT_LATE_SHARE = 0.25
"""Share of its context that a split reads after the deadline. Higher scores more truly; lower overruns less."""
IN_CONTEXT_RECENT_CONTEXTS = 2
"""Where rows have ages, views share this many contexts' worth of the newest. More use more history."""
IN_CONTEXT_NGRAM_FEATURES = 4
"""Character n-gram features read for each text. More keep more detail; fewer leave room for other columns."""
IN_CONTEXT_RELEVANCE_BINS = 8
"""Bins by which columns are ranked when there are too many. More see finer effects, and more noise."""
IN_CONTEXT_MAX_COPY_GROWTH = 2
"""Sample weights may multiply the rows by this. Higher honours more weights, at more time."""
IN_CONTEXT_FREE_COPIES = 500
"""Or they may bring the rows up to this, with the same trade."""
FOUNDATION_MIN_ROWS = 256
"""The shortest context of another maker's model. Higher stays useful; lower keeps tighter limits."""

# Inside the input embeddings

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

# Inside the backbones

TABM_HEAD_INITIAL_SCALE = 0.3
"""Size of new heads, relative to a usual linear layer: smaller starts nearer the mean but learns more slowly."""
FT_TRANSFORMER_CLS_INITIAL_SCALE = 0.3
"""Size of the first map from numbers to the CLS token: larger finds linear effects sooner but drowns attention."""
TAB_TRANSFORMER_TOKEN_SCALE = 0.25
"""Factor on the level tokens that the MLP reads: larger trusts categories more but overfits them sooner."""
TABNET_ATTENTION_INITIAL_SCALE = 0.1
"""Size of the first weights that choose columns: larger makes masks sparse sooner but drops columns by chance."""
TABNET_PRETRAINING_MASK_SHARE = 0.3
"""Share of the cells that pretraining hides: more gives more to reconstruct, but less to reconstruct it from."""
TABR_NEIGHBOUR_DROPOUT_PERIOD = 3
"""Training a classifier drops one neighbour in this many: a smaller number overfits less but learns more slowly."""

# The additive learner's solver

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

# Running the in-context network

IN_CONTEXT_FREE_MEMORY_DIVISOR = 3
"""The model takes at most one part in this many of the free memory: fewer parts allow longer contexts, less safely."""
IN_CONTEXT_TRIAL_ROWS = 48
"""Context rows, and queries, in the trial of bfloat16: more make the check surer and every fit slower."""
IN_CONTEXT_BFLOAT16_MIN_ROWS = 192
"""Smaller tables stay in float32: a lower limit speeds more tables up, until the trial costs more than it saves."""
IN_CONTEXT_BFLOAT16_MAX_TOLERANCE = 0.1
"""Worst error allowed to bfloat16, in probability or target standard deviations: higher trades exactness for speed."""
