"""The tuned constants for reading tables, typing their columns and turning them into features."""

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

# The target column

TARGET_MAX_NUMBERED_CLASSES = 10
"""Distinct whole numbers that are taken for classes. Higher finds more coded labels; lower spares more counts."""
TARGET_MIN_ROWS_PER_CLASS = 5
"""Rows per value needed for numbers to be classes. Higher spares small regressions; lower serves tiny tables."""
TARGET_MAX_RARE_LABELS = 20
"""Labels allowed when most cells differ. Higher accepts more small tables; lower catches more wrong targets."""
TARGET_MISSING_CODE_MIN_GAP = 3
"""A code's distance from the other values, in their range. Higher spares real extremes; lower finds nearer codes."""
TARGET_MISSING_CODE_MIN_OTHER_VALUES = 10
"""Distinct values needed to measure that range. Higher spares price lists; lower finds codes in short scales."""
TARGET_MISSING_CODE_MIN_ROWS = 2
"""Rows of the target that must hold the code. Higher spares a heavy tail's maximum; lower finds rarer codes."""
TARGET_MISSING_CODE_MIN_COLUMNS = 2
"""Other columns that must hold the code too. Higher gives fewer false alarms; lower serves narrow tables."""
TARGET_MISSING_CODE_SEARCH_ROWS = 50_000
"""Rows of the other columns that are searched for the code. Higher finds a rare code; lower is faster."""
TARGET_MISSING_CODE_SEARCH_COLUMNS = 200
"""Other columns that are searched for the code. Higher finds it in wide tables; lower is faster."""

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
